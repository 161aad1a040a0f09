#pragma once

#include <optional>

#include "graph/dataflow.h"

namespace tir2cl::graph {

/// Four stages that do the work of one convolution with fewer multiplications.
struct Winograd {
  /// The tables and temporaries of the stages.
  Nodes allocations;
  /// Transforms the weights. It is set-up.
  Stage filter;
  /// Transforms the tiles of the image.
  Stage input;
  /// A matrix product for each point of a transformed tile, in normal form.
  Stage product;
  /// Transforms the products back, and does whatever the convolution did with its sums.
  Stage output;
};

struct WinogradOptions {
  /// The side of a transformed tile, which is 4 or 6. A window of 3 then gives tiles of 2 or of 4 outputs.
  int64_t points = 6;
  /// Keeps the transformed image and the products in textures no larger than this. Otherwise they are buffers.
  std::optional<std::array<int64_t, 3>> max_image = {};
};

/// Gives nothing unless the stage sums the products of constant weights and of an image, over a window that slides in
/// steps of one along two axes of fixed length.
///
/// The formula stays the same in exact arithmetic. In floats, the rounding errors are up to twice those of the direct
/// sum, and an infinity or a NaN spreads to the whole of each tile that reads it.
std::optional<Winograd> winograd(const Stage& stage, const WinogradOptions& options, const Dataflow& flow);

}  // namespace tir2cl::graph
