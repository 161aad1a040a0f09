#pragma once

#include <optional>

#include "ir/expr.h"

namespace tir2cl::ir {

/// Whether only the first operand is sure to be evaluated.
constexpr bool is_lazy(Op op) { return op == Op::IfThenElse || op == Op::And || op == Op::Or; }

template <class T>
constexpr T floor_quotient(T a, T b) {
  return a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0);
}

template <class T>
constexpr T ceil_quotient(T a, T b) {
  return -floor_quotient<T>(-a, b);
}

/// A binary operator on two integer or boolean constants of `type`. Nothing for a division by zero.
inline std::optional<int64_t> fold(Op op, Type type, int64_t a, int64_t b) {
  using Wide = __int128;
  const bool is_unsigned = type.kind == Type::UInt;
  const Wide x = is_unsigned ? Wide{static_cast<uint64_t>(a)} : a;
  const Wide y = is_unsigned ? Wide{static_cast<uint64_t>(b)} : b;
  const auto wrapped = [&](Wide value) { return wrap(type, static_cast<int64_t>(value)); };
  if (op >= Op::Div && op <= Op::FloorMod && b == 0) return std::nullopt;
  switch (op) {
    case Op::Add: return wrapped(x + y);
    case Op::Sub: return wrapped(x - y);
    case Op::Mul: return wrapped(static_cast<uint64_t>(a) * static_cast<uint64_t>(b));
    case Op::Div: return wrapped(x / y);
    case Op::Mod: return wrapped(x % y);
    case Op::FloorDiv: return wrapped(floor_quotient(x, y));
    case Op::FloorMod: return wrapped(x - floor_quotient(x, y) * y);
    case Op::Min: return x < y ? a : b;
    case Op::Max: return x < y ? b : a;
    case Op::ShiftLeft: return wrapped(static_cast<uint64_t>(a) << (b & (type.bits - 1)));
    case Op::ShiftRight: return wrapped(x >> (b & (type.bits - 1)));
    case Op::And:
    case Op::BitAnd: return a & b;
    case Op::Or:
    case Op::BitOr: return a | b;
    case Op::BitXor: return a ^ b;
    case Op::Equal: return x == y;
    case Op::NotEqual: return x != y;
    case Op::Less: return x < y;
    case Op::LessEqual: return x <= y;
    case Op::Greater: return x > y;
    case Op::GreaterEqual: return x >= y;
    default: return std::nullopt;
  }
}

}  // namespace tir2cl::ir
