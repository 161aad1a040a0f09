#pragma once

#include "ir/stmt.h"

namespace tir2cl::codegen {

/// Rewrites what OpenCL C cannot say directly, so that the printer has nothing to decide. Afterwards:
///  - a texture is accessed by whole texels, at int32 coordinates;
///  - a buffer is accessed at one element type per kernel, never bool, by scalars or dense vectors;
///  - the index of a vector that is aligned is a constant or has the form `x * lanes`;
///  - Lane has a constant position, Ramp stands only in indices, and every Call is an OpenCL built-in;
///  - FloorDiv and FloorMod are left only for signed scalars that may be negative;
///  - signed arithmetic that may wrap, which C leaves undefined, is done unsigned, and no division overflows.
ir::Function legalize(ir::Function function);

}  // namespace tir2cl::codegen
