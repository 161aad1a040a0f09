#pragma once

#include <cstddef>

namespace tir2cl::runtime {

/// `FunctionOptions::padding` for a `.cl` file, which TVM may have written. Its kernels read a little past the end of
/// their weights, and need zeros there.
inline constexpr size_t kPaddingForForeignKernels = 16384;

}  // namespace tir2cl::runtime
