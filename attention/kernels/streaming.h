#pragma once

#include "attention/kernels/tiling.h"

namespace tir2cl::attention {

/// The bytes of shared memory that `stream` takes, or nothing if the tiling does not suit the attention.
std::optional<int64_t> streaming_bytes(const Attention& attention, const Tiling& tiling);

/// One launch; or with `splits`, a temporary and two launches.
ir::Block stream(const Attention& attention, const Tiling& tiling);

}  // namespace tir2cl::attention
