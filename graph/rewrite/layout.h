#pragma once

#include <array>

#include "graph/rewrite/relocate.h"

namespace tir2cl::graph {

/// The ways to lay out a buffer, one of whose axes counts channels.
enum class Layout : uint8_t {
  /// As the function has it.
  Given,
  /// The channels are the last axis.
  ChannelsLast,
  /// Blocks of four channels are the first axis, and the channels of a block are the last. The blocks are the texels of
  /// a texture whose rows run along the last of the other axes, if the tensor's type and size allow one.
  Texture,
};

/// A new temporary that holds the buffer in that layout. Gives nothing if the layout would change nothing, or does not
/// suit the buffer's shape or type. `max_image` has the greatest width and height of a texture.
std::optional<Placement> lay_out(const ir::Memory& buffer, size_t channel_axis, Layout layout,
                                 const std::array<int64_t, 3>& max_image);

/// Moves each buffer to its new temporary. A buffer whose new layout does not suit some stage stays as it is, and is
/// taken out of `placements`.
Edit change_layouts(const Dataflow& flow, Placements& placements);

}  // namespace tir2cl::graph
