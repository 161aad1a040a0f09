#pragma once

#include "verify/interpreter/builder.h"

namespace tir2cl::ir::interpreter {

/// The IR's scalar operations, with its rules for wrapping and rounding, in terms of those on whole registers.
/// Every `Type` here is a scalar type.
class Arithmetic {
 public:
  /// `rounding_seed` is as in Options.
  Arithmetic(Builder& builder, uint64_t rounding_seed) : builder_(builder), rounding_seed_(rounding_seed) {}

  Value integer(Type type, int64_t value);
  Value real(Type type, double value);
  /// The constant that `value` was folded to. Null if it was not.
  Expr as_constant(Type type, Value value) const;

  /// An operator from Add to Or, except BitNot, on operands of `type`.
  Value binary(Op op, Type type, Value a, Value b);
  /// The same on `int32`, with a constant on the right.
  Value binary(Op op, Value a, int64_t b) { return binary(op, kInt32, a, integer(kInt32, b)); }
  Value both(Value a, Value b) { return binary(Op::And, kBool, a, b); }
  Value invert(Type type, Value value);
  Value select(Type type, Value condition, Value if_true, Value if_false);
  Value cast(Type from, Type to, Value value);
  /// One lane of a call on operands of `type`.
  Value call(const Intrinsic& intrinsic, Type type, Values args);

  /// The bytes of elements of type `from`, as elements of type `to`.
  Values reinterpret(Type from, Type to, const Values& values);

 private:
  Value integer_binary(Op op, Type type, Value a, Value b);
  Value float_binary(Op op, Type type, Value a, Value b);
  Value wrap(Type type, Value value);
  /// Rounds a `float64` result that a device may miss by `ulps`.
  Value round(Type type, Value exact, double ulps);
  Value to_bits(Type type, Value value);
  Value from_bits(Type type, Value bits);

  Builder& builder_;
  uint64_t rounding_seed_;
};

constexpr Type unsigned_type(int bits) { return {Type::UInt, static_cast<uint8_t>(bits)}; }

}  // namespace tir2cl::ir::interpreter
