#pragma once

#include <unordered_map>
#include <vector>

#include "codegen/lifetimes.h"

namespace tir2cl::codegen {

/// Temporaries that are never live together, and so can lie in one block of memory.
struct ArenaBlock {
  /// The largest comes first.
  std::vector<ir::Memory> members;
  /// For textures, the image that holds any of the members.
  ir::Image image;
};

/// Whether the function's temporaries go in an arena. In other functions one takes another's place in the IR.
bool uses_arena(const ir::Function& function);

/// Puts each temporary in a block. Buffers of any type and size can share one. Textures share one if their images are
/// the same, or with `images_may_grow` if one image for both is smaller than the two.
std::vector<ArenaBlock> assign_blocks(std::vector<Lifetime> lifetimes, bool images_may_grow);

}  // namespace tir2cl::codegen
