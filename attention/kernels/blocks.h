#pragma once

#include "attention/kernels/tiling.h"

namespace tir2cl::attention {

/// The bytes of shared memory that `in_blocks` takes, or nothing if the tiling does not suit the attention.
std::optional<int64_t> block_bytes(const Attention& attention, const Tiling& tiling);

ir::Stmt in_blocks(const Attention& attention, const Tiling& tiling);

}  // namespace tir2cl::attention
