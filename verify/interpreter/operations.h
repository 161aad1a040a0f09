#pragma once

#include "verify/interpreter/bytecode.h"

/// The operations without effects. They run on every lane, masked or not, so each is defined for all operands.
/// They work at the width of a register; narrower types are wrapped or rounded by a further operation.
namespace tir2cl::ir::interpreter::operations {

/// An operator from Add to GreaterEqual, except BitNot. Integer division by zero gives zero.
Operation binary(Op op, Type type);

/// Mask, true value, false value.
Operation select(bool is_wide);

/// Between the types that fill a register. Floats saturate on the way to integers, and NaN gives zero.
Operation convert(Type from, Type to);

/// From a 64-bit integer to the nearest `int32`, so that an index which is too large does not wrap back inside.
Operation saturate(bool is_signed);

/// Copies a uniform register to every lane.
Operation splat(bool is_wide);

/// Gives each lane the first operand's value at the lane that the second names, or its own if there is none.
Operation shuffle(bool is_wide);

/// 0, 1, 2, ...
Operation lane_number();

/// Rounds a `float32` or a `float64` to `float16`.
Operation round_to_half(Type from);
Operation half_from_bits();
Operation half_to_bits();

/// One lane of an intrinsic on elements of `type`. The operands and the result are `float64` or `int64`.
Operation call(const Intrinsic& intrinsic, Type type);

/// Takes a `float64`, a `uint64` seed and a `float64` bound. A value that `type` cannot hold is moved by up to that
/// fraction of itself; equal values move alike.
Operation perturb(Type type);

}  // namespace tir2cl::ir::interpreter::operations
