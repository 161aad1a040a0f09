#include "verify/interpreter/arithmetic.h"

#include <bit>

#include "ir/intrinsic.h"
#include "verify/interpreter/operations.h"

namespace tir2cl::ir::interpreter {
namespace {

// OpenCL allows division 2.5 ulp, and most maths functions 2 to 4.
constexpr double kSumUlps = 1;
constexpr double kFunctionUlps = 3;

/// The type that fills the register in which `type` is kept.
Type register_type(Type type) {
  return {type.is_bool() ? Type::UInt : type.kind, static_cast<uint8_t>(type.bits == 64 ? 64 : 32)};
}

}  // namespace

Value Arithmetic::integer(Type type, int64_t value) {
  return builder_.constant(ir::wrap(type, value), type.bits == 64);
}

Value Arithmetic::real(Type type, double value) {
  if (type.bits == 64) return builder_.constant(std::bit_cast<uint64_t>(value), true);
  return builder_.constant(std::bit_cast<uint32_t>(static_cast<float>(value)));
}

Expr Arithmetic::as_constant(Type type, Value value) const {
  const std::optional<uint64_t> bits = builder_.constant_bits(value);
  if (!bits) return nullptr;
  if (!type.is_float()) return constant(type, static_cast<int64_t>(*bits));
  return float_constant(
      type, type.bits == 64 ? std::bit_cast<double>(*bits) : std::bit_cast<float>(static_cast<uint32_t>(*bits)));
}

Value Arithmetic::wrap(Type type, Value value) {
  if (type.bits >= 32) return value;
  if (type.is_bool()) return binary(Op::NotEqual, value, 0);
  if (type.kind == Type::UInt) return binary(Op::BitAnd, value, (1 << type.bits) - 1);
  return binary(Op::ShiftRight, binary(Op::ShiftLeft, value, 32 - type.bits), 32 - type.bits);
}

Value Arithmetic::binary(Op op, Type type, Value a, Value b) {
  if (is_comparison(op)) return builder_.pure(operations::binary(op, type), {a, b});
  return type.is_float() ? float_binary(op, type, a, b) : integer_binary(op, type, a, b);
}

Value Arithmetic::integer_binary(Op op, Type type, Value a, Value b) {
  if (op == Op::And || op == Op::Or) {
    // Masks are combined here, and what a constant decides must stay a constant.
    if (builder_.constant_bits(b)) std::swap(a, b);
    if (const auto known = builder_.constant_bits(a)) return (*known != 0) == (op == Op::And) ? b : a;
    op = op == Op::And ? Op::BitAnd : Op::BitOr;
  }
  const std::optional<uint64_t> right = builder_.constant_bits(b);
  if ((op == Op::Add && right == 0) || ((op == Op::Mul || op == Op::FloorDiv) && right == 1)) return a;
  if (op == Op::Add && builder_.constant_bits(a) == 0) return b;
  // No processor has a quick division of 64-bit lanes, and TVM's indices are full of these.
  if (type.bits == 64 && right && std::has_single_bit(*right) && *right <= INT64_MAX) {
    if (op == Op::FloorDiv) return binary(Op::ShiftRight, type, a, integer(type, std::countr_zero(*right)));
    if (op == Op::FloorMod) return binary(Op::BitAnd, type, a, builder_.constant(*right - 1, true));
  }
  if ((op == Op::ShiftLeft || op == Op::ShiftRight) && type.bits < 32) b = binary(Op::BitAnd, b, type.bits - 1);
  const Value result = builder_.pure(operations::binary(op, type), {a, b});
  return op >= Op::BitAnd && op <= Op::BitXor ? result : wrap(type, result);
}

Value Arithmetic::float_binary(Op op, Type type, Value a, Value b) {
  if (op == Op::FloorDiv) return call(*find_intrinsic("floor"), type, {binary(Op::Div, type, a, b)});
  if (op == Op::FloorMod) return binary(Op::Sub, type, a, binary(Op::Mul, type, binary(Op::FloorDiv, type, a, b), b));
  const bool is_sum = op == Op::Add || op == Op::Sub;
  const bool rounds = is_sum || op == Op::Mul || op == Op::Div;
  if (rounds && rounding_seed_ != 0) {
    const Values wide = {cast(type, kFloat64, a), cast(type, kFloat64, b)};
    return round(type, builder_.pure(operations::binary(op, kFloat64), wide), op == Op::Div ? kFunctionUlps : kSumUlps);
  }
  // A float has more than twice the digits of a half, so rounding twice gives what rounding once would.
  const Value result = builder_.pure(operations::binary(op, type), {a, b}, is_sum);
  return rounds ? cast(register_type(type), type, result) : result;
}

Value Arithmetic::round(Type type, Value exact, double ulps) {
  if (rounding_seed_ != 0) {
    const double ulp = type.bits == 16 ? 0x1p-10 : type.bits == 32 ? 0x1p-23 : 0x1p-52;
    const Value seed = builder_.constant(rounding_seed_ * 0x9E3779B97F4A7C15ULL, true);
    exact = builder_.pure(operations::perturb(type), {exact, seed, real(kFloat64, ulps * ulp)});
  }
  return cast(kFloat64, type, exact);
}

Value Arithmetic::invert(Type type, Value value) { return binary(Op::BitXor, type, value, integer(type, -1)); }

Value Arithmetic::select(Type type, Value condition, Value if_true, Value if_false) {
  if (const auto known = builder_.constant_bits(condition)) return *known != 0 ? if_true : if_false;
  return builder_.pure(operations::select(type.bits == 64), {condition, if_true, if_false});
}

Value Arithmetic::cast(Type from, Type to, Value value) {
  if (from == to) return value;
  if (to.is_bool()) return binary(Op::NotEqual, from, value, builder_.constant(0, from.bits == 64));
  if (to.is_half()) {
    const Type through = from == kFloat32 ? kFloat32 : kFloat64;
    return builder_.pure(operations::round_to_half(through), {cast(from, through, value)});
  }
  const Type source = register_type(from);
  const Type target = to.bits < 32 ? kInt32 : to;
  if (source.bits != target.bits || source.is_float() != target.is_float()) {
    value = builder_.pure(operations::convert(source, target), {value});
  }
  return wrap(to, value);
}

Value Arithmetic::call(const Intrinsic& intrinsic, Type type, Values args) {
  if (intrinsic.on_registers != nullptr) return builder_.pure(intrinsic.on_registers(), std::move(args));
  const Type wide = type.is_float() ? kFloat64 : kInt64;
  for (Value& arg : args) arg = cast(type, wide, arg);
  const Value result = builder_.pure(operations::call(intrinsic, type), std::move(args));
  if (intrinsic.result == Intrinsic::Predicate) return cast(wide, kBool, result);
  return type.is_float() ? round(type, result, kFunctionUlps) : cast(wide, type, result);
}

Value Arithmetic::to_bits(Type type, Value value) {
  if (type.is_half()) return builder_.pure(operations::half_to_bits(), {value});
  return type.kind == Type::Int ? wrap(unsigned_type(type.bits), value) : value;
}

Value Arithmetic::from_bits(Type type, Value bits) {
  if (type.is_half()) return builder_.pure(operations::half_from_bits(), {bits});
  return type.kind == Type::UInt ? bits : wrap(type, bits);
}

Values Arithmetic::reinterpret(Type from, Type to, const Values& values) {
  if (from == to) return values;
  const Type source = unsigned_type(from.bits);
  const Type target = unsigned_type(to.bits);
  Values result;
  if (to.bits <= from.bits) {
    for (const Value value : values) {
      const Value bits = to_bits(from, value);
      for (int shift = 0; shift < from.bits; shift += to.bits) {
        const Value part = shift == 0 ? bits : binary(Op::ShiftRight, source, bits, integer(source, shift));
        result.push_back(from_bits(to, cast(source, target, part)));
      }
    }
    return result;
  }
  for (auto value = values.begin(); value != values.end();) {
    Value bits = integer(target, 0);
    for (int shift = 0; shift < to.bits; shift += from.bits) {
      const Value part = cast(source, target, to_bits(from, *value++));
      bits = binary(Op::BitOr, target, bits, binary(Op::ShiftLeft, target, part, integer(target, shift)));
    }
    result.push_back(from_bits(to, bits));
  }
  return result;
}

}  // namespace tir2cl::ir::interpreter
