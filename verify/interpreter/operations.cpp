#include "verify/interpreter/operations.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <functional>
#include <limits>
#include <stdexcept>
#include <type_traits>

#include "ir/intrinsic.h"
#include "support/half.h"
#include "verify/interpreter/lanewise.h"

namespace tir2cl::ir::interpreter::operations {
namespace {

/// Calls `function` with a zero of the C++ type that holds `type` in a register.
template <class F>
Operation with_register_type(Type type, F function) {
  const bool is_wide = type.bits == 64;
  if (type.is_float()) return is_wide ? function(0.0) : function(0.0F);
  if (type.kind == Type::Int) return is_wide ? function(int64_t{0}) : function(int32_t{0});
  return is_wide ? function(uint64_t{0}) : function(uint32_t{0});
}

template <class T>
T truncating_divide(T a, T b) {
  if constexpr (std::is_unsigned_v<T>) {
    return b == 0 ? 0 : a / b;
  } else {
    const T divisor = b == 0 || b == -1 ? 1 : b;
    T quotient = 0;
    // A double holds every 32-bit quotient closely enough to truncate, and that division has vector instructions.
    if constexpr (sizeof(T) == 4) {
      quotient = static_cast<T>(static_cast<double>(a) / divisor);
    } else {
      quotient = a / divisor;
    }
    const auto negated = static_cast<T>(0 - static_cast<std::make_unsigned_t<T>>(a));
    return b == 0 ? 0 : b == -1 ? negated : quotient;
  }
}

template <class T>
T remainder_of(T a, T b, T quotient) {
  using Bits = std::make_unsigned_t<T>;
  return b == 0 ? 0 : static_cast<T>(static_cast<Bits>(a) - static_cast<Bits>(quotient) * static_cast<Bits>(b));
}

template <class T>
T floor_divide(T a, T b) {
  const T quotient = truncating_divide(a, b);
  if constexpr (std::is_unsigned_v<T>) {
    return quotient;
  } else {
    return quotient - static_cast<T>((remainder_of(a, b, quotient) != 0) & ((a ^ b) < 0));
  }
}

template <class T>
Operation float_arithmetic(Op op) {
  switch (op) {
    case Op::Add: return lanewise<T, T>(std::plus<T>());
    case Op::Sub: return lanewise<T, T>(std::minus<T>());
    case Op::Mul: return lanewise<T, T>(std::multiplies<T>());
    case Op::Div: return lanewise<T, T>(std::divides<T>());
    case Op::Mod: return lanewise<T, T>([](T a, T b) { return std::fmod(a, b); });
    case Op::Min: return lanewise<T, T>([](T a, T b) { return b < a || std::isnan(a) ? b : a; });
    case Op::Max: return lanewise<T, T>([](T a, T b) { return b > a || std::isnan(a) ? b : a; });
    default: throw std::logic_error("the interpreter has no such operator on floats");
  }
}

/// The operators that wrap, and so are the same for both signs.
template <class T>
Operation modular_arithmetic(Op op) {
  switch (op) {
    case Op::Add: return lanewise<T, T>(std::plus<T>());
    case Op::Sub: return lanewise<T, T>(std::minus<T>());
    case Op::Mul: return lanewise<T, T>(std::multiplies<T>());
    case Op::BitAnd: return lanewise<T, T>(std::bit_and<T>());
    case Op::BitOr: return lanewise<T, T>(std::bit_or<T>());
    case Op::BitXor: return lanewise<T, T>(std::bit_xor<T>());
    case Op::ShiftLeft: return lanewise<T, T>([](T a, T b) { return a << (b & (sizeof(T) * 8 - 1)); });
    default: throw std::logic_error("the interpreter has no such operator on integers");
  }
}

template <class T>
Operation integer_arithmetic(Op op) {
  switch (op) {
    case Op::Div: return lanewise<T, T>([](T a, T b) { return truncating_divide(a, b); });
    case Op::Mod: return lanewise<T, T>([](T a, T b) { return remainder_of(a, b, truncating_divide(a, b)); });
    case Op::FloorDiv: return lanewise<T, T>([](T a, T b) { return floor_divide(a, b); });
    case Op::FloorMod: return lanewise<T, T>([](T a, T b) { return remainder_of(a, b, floor_divide(a, b)); });
    case Op::Min: return lanewise<T, T>([](T a, T b) { return b < a ? b : a; });
    case Op::Max: return lanewise<T, T>([](T a, T b) { return b > a ? b : a; });
    case Op::ShiftRight: return lanewise<T, T>([](T a, T b) { return a >> (b & static_cast<T>(sizeof(T) * 8 - 1)); });
    default: return modular_arithmetic<std::make_unsigned_t<T>>(op);
  }
}

template <class T>
Operation comparison(Op op) {
  switch (op) {
    case Op::Equal: return lanewise<T, T>(std::equal_to<T>());
    case Op::NotEqual: return lanewise<T, T>(std::not_equal_to<T>());
    case Op::Less: return lanewise<T, T>(std::less<T>());
    case Op::LessEqual: return lanewise<T, T>(std::less_equal<T>());
    case Op::Greater: return lanewise<T, T>(std::greater<T>());
    default: return lanewise<T, T>(std::greater_equal<T>());
  }
}

template <class To, class From>
To convert_one(From value) {
  if constexpr (std::is_floating_point_v<From> && std::is_integral_v<To>) {
    using Limits = std::numeric_limits<To>;
    if (std::isnan(value)) return 0;
    if (value <= static_cast<From>(Limits::min())) return Limits::min();
    if (value >= static_cast<From>(Limits::max())) return Limits::max();
  }
  return static_cast<To>(value);
}

template <class T>
void splat_column(const Instruction& instruction, Frame& frame) {
  std::fill_n(frame.column<T>(instruction.result), frame.lanes, T(*frame.column<T>(instruction.operands[0])));
}

template <class T>
void shuffle_column(const Instruction& instruction, Frame& frame) {
  const T* values = frame.column<T>(instruction.operands[0]);
  const uint32_t* sources = frame.column<uint32_t>(instruction.operands[1]);
  T* result = frame.column<T>(instruction.result);
  for (size_t lane = 0; lane < frame.lanes; ++lane)
    result[lane] = values[sources[lane] < frame.lanes ? sources[lane] : lane];
}

/// As `tir2cl::round_to_half`, without branches, since every `float16` operation ends here.
float round_float_to_half(float value) {
  const float magnitude = std::fabs(value);
  const uint32_t binade = std::clamp(std::bit_cast<uint32_t>(magnitude) & 0x7F800000U, 0x38800000U, 0x47800000U);
  const float shifter = std::bit_cast<float>(binade) * 0x1p13F;
  // Scaling up and down again turns what is too large for a half into infinity.
  return std::copysign(((magnitude + shifter) - shifter) * 0x1p112F * 0x1p-112F, value);
}

template <class T>
void call_column(const Instruction& instruction, Frame& frame) {
  const Intrinsic& intrinsic = *instruction.operation.intrinsic;
  T* result = frame.column<T>(instruction.result);
  for (size_t lane = 0; lane < instruction.count(frame); ++lane) {
    std::array<T, kMaxOperands> args{};
    for (int i = 0; i < intrinsic.arity; ++i) args[i] = frame.column<T>(instruction.operands[i])[lane];
    if constexpr (std::is_floating_point_v<T>) {
      result[lane] = intrinsic.on_floats(args.data(), instruction.operation.type);
    } else {
      result[lane] = intrinsic.on_integers(args.data(), instruction.operation.type);
    }
  }
}

template <int kPrecision>
Operation perturb_at() {
  return lanewise<double, uint64_t, double>([](double value, uint64_t seed, double bound) {
    const auto bits = std::bit_cast<uint64_t>(value);
    uint32_t hash = (static_cast<uint32_t>(bits ^ bits >> 32) ^ static_cast<uint32_t>(seed)) * 0x9E3779B1U;
    hash = (hash ^ hash >> 15) * 0x85EBCA77U;
    const double moved = value * (1 + bound * 0x1p-31 * static_cast<int32_t>(hash ^ hash >> 13));
    return bits << (11 + kPrecision) == 0 ? value : moved;
  });
}

}  // namespace

Operation binary(Op op, Type type) {
  return with_register_type(type, [op]<class T>(T) {
    if (is_comparison(op)) return comparison<T>(op);
    if constexpr (std::is_floating_point_v<T>) {
      return float_arithmetic<T>(op);
    } else {
      return integer_arithmetic<T>(op);
    }
  });
}

Operation select(bool is_wide) {
  constexpr auto kChoose = [](uint32_t mask, auto a, auto b) { return mask != 0 ? a : b; };
  return is_wide ? lanewise<uint32_t, uint64_t, uint64_t>(kChoose) : lanewise<uint32_t, uint32_t, uint32_t>(kChoose);
}

Operation convert(Type from, Type to) {
  return with_register_type(from, [to]<class From>(From) {
    return with_register_type(
        to, []<class To>(To) { return lanewise<From>([](From value) { return convert_one<To>(value); }); });
  });
}

Operation saturate(bool is_signed) {
  if (!is_signed)
    return lanewise<uint64_t>(
        [](uint64_t value) { return static_cast<int32_t>(std::min<uint64_t>(value, INT32_MAX)); });
  return lanewise<int64_t>([](int64_t value) {
    // In halves, since AVX2 is slow to compare and to narrow 64-bit lanes.
    const auto low = static_cast<int32_t>(value);
    const auto high = static_cast<int32_t>(value >> 32);
    return high == low >> 31 ? low : high >> 31 ^ INT32_MAX;
  });
}

Operation splat(bool is_wide) {
  return {is_wide ? vectorized<splat_column<uint64_t>>() : vectorized<splat_column<uint32_t>>(), is_wide};
}

Operation shuffle(bool is_wide) { return {is_wide ? shuffle_column<uint64_t> : shuffle_column<uint32_t>, is_wide}; }

Operation lane_number() {
  return {[](const Instruction& instruction, Frame& frame) {
    auto* result = frame.column<uint32_t>(instruction.result);
    for (size_t lane = 0; lane < frame.lanes; ++lane) result[lane] = lane;
  }};
}

Operation round_to_half(Type from) {
  if (from.bits == 32) return lanewise<float>([](float value) { return round_float_to_half(value); });
  return lanewise<double>([](double value) { return static_cast<float>(tir2cl::round_to_half(value)); });
}

Operation half_from_bits() {
  return lanewise<uint32_t>([](uint32_t bits) { return from_half_bits(bits); });
}

Operation half_to_bits() {
  // Unlike `to_half_bits`, this keeps a NaN's payload, so that bits survive a trip through `float16`.
  return lanewise<float>([](float value) {
    const auto bits = std::bit_cast<uint32_t>(value);
    const uint32_t finite = std::bit_cast<uint32_t>(std::fabs(value) * 0x1p-112F) >> 13;
    const uint32_t special = 0x7C00 | (bits >> 13 & 0x3FF);
    return (bits >> 16 & 0x8000) | ((bits & 0x7F800000) == 0x7F800000 ? special : finite);
  });
}

Operation call(const Intrinsic& intrinsic, Type type) {
  return {type.is_float() ? call_column<double> : call_column<int64_t>, true, type, &intrinsic};
}

Operation perturb(Type type) {
  // Nothing wider shows whether a `float64` result was exact, so one that a `float32` can hold is taken to be.
  return type.bits == 16 ? perturb_at<11>() : perturb_at<24>();
}

}  // namespace tir2cl::ir::interpreter::operations
