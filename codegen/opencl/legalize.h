#pragma once

#include "codegen/target.h"
#include "ir/stmt.h"

namespace tir2cl::codegen {

/// Rewrites what OpenCL C cannot say directly, so that the printer has nothing to decide. Afterwards:
///  - a texture is accessed by whole texels, at int32 coordinates;
///  - a buffer is accessed at one element type per kernel, never bool, by scalars or dense vectors;
///  - the vectors of a private array are aligned and of one length, and its scalars beside them have constant indices;
///  - the index of a vector that is aligned is a constant or has the form `x * lanes`;
///  - Lane has a constant position, Ramp stands only in indices, and every Call is an OpenCL built-in;
///  - FloorDiv and FloorMod are left only for signed scalars that may be negative;
///  - signed arithmetic that may wrap, which C leaves undefined, is done unsigned, and no division overflows.
ir::Function legalize(ir::Function function, const Target& target);

/// The `int_value` of a legalised read of a texture that is known to be inside it, and so needs no sampler.
inline constexpr int64_t kInsideImage = 1;

/// The `int_value` of a legalised Div or Mod whose dividend is from 0 to `2^kSmallDividendBits - 1`, and whose divisor
/// is a constant in that range. A short multiplication and a shift then do its work.
inline constexpr int64_t kSmallDivision = 1;
inline constexpr int kSmallDividendBits = 15;

}  // namespace tir2cl::codegen
