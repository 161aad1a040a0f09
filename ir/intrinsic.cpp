#include "ir/intrinsic.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "ir/build.h"
#include "ir/fold.h"

namespace tir2cl::ir {
namespace {

using Floats = const double*;
using Integers = const int64_t*;
using OnFloats = double (*)(Floats, Type);
using OnIntegers = int64_t (*)(Integers, Type);

template <double (*F)(double)>
constexpr Intrinsic unary(std::string_view name, std::string_view opencl = {}) {
  return {.name = name, .opencl = opencl.empty() ? name : opencl, .on_floats = [](Floats x, Type) { return F(x[0]); }};
}

constexpr Intrinsic floats(std::string_view name, int arity, OnFloats evaluate) {
  return {.name = name, .arity = arity, .opencl = name, .on_floats = evaluate};
}

constexpr Intrinsic integers(std::string_view name, int arity, OnIntegers evaluate) {
  return {.name = name, .arity = arity, .operands = Intrinsic::Integers, .opencl = name, .on_integers = evaluate};
}

constexpr Intrinsic expanded(Intrinsic intrinsic, Expr (*expand)(const Exprs&)) {
  intrinsic.opencl = {};
  intrinsic.expand = expand;
  return intrinsic;
}

constexpr Intrinsic only_32_bits(Intrinsic intrinsic) {
  intrinsic.needs_32_bits = true;
  return intrinsic;
}

constexpr Intrinsic predicate(std::string_view name, OnFloats evaluate, Expr (*expand)(const Exprs&)) {
  return {.name = name, .result = Intrinsic::Predicate, .on_floats = evaluate, .expand = expand};
}

Expr built_in(std::string_view name, const Expr& x) { return call(*find_intrinsic(name), x->type, {x}); }
Expr infinity(const Expr& like) { return float_constant(like->type, HUGE_VAL); }
uint64_t bits_of(int64_t value, Type type) { return wrap({Type::UInt, type.bits}, value); }
__int128 exact(int64_t value, Type type) { return type.kind == Type::UInt ? __int128{bits_of(value, type)} : value; }

int64_t saturate(__int128 value, Type type) {
  const __int128 count = __int128{1} << type.bits;
  const __int128 lowest = type.kind == Type::Int ? -count / 2 : 0;
  return static_cast<int64_t>(std::clamp(value, lowest, lowest + count - 1));
}

double reciprocal(double x) { return 1 / x; }
double reciprocal_root(double x) { return 1 / std::sqrt(x); }
double power_of_ten(double x) { return std::pow(10, x); }

Expr expand_sigmoid(const Exprs& x) {
  const Expr one = constant(x[0]->type, 1);
  return binary(Op::Div, one, one + built_in("exp", constant(x[0]->type, 0) - x[0]));
}

/// An exponent beyond which every value of the type overflows or vanishes.
int farthest_exponent(Type type) { return type.bits == 16 ? 42 : type.bits == 32 ? 300 : 2200; }

double scale_by_power(Floats x, Type type) {
  const double most = farthest_exponent(type);
  return std::ldexp(x[0], static_cast<int>(std::fmin(std::fmax(x[1], -most), most)));
}

/// In three steps, since the power alone may overflow where the product does not.
Expr expand_ldexp(const Exprs& x) {
  const int most = farthest_exponent(x[0]->type);
  const Expr whole = binary(Op::Min, binary(Op::Max, built_in("trunc", x[1]), -most), most);
  const Expr third = built_in("trunc", binary(Op::Div, whole, 3));
  return x[0] * built_in("exp2", third) * built_in("exp2", third) * built_in("exp2", whole - third - third);
}

/// x * y * 2^(s - q), rounded half up, for y in fixed point with q fractional bits.
int64_t q_multiply_shift(Integers x, Type /*type*/) {
  const int64_t down = std::max<int64_t>(-x[3], 0) + x[2];
  const uint64_t product = (static_cast<uint64_t>(x[0]) << (std::max<int64_t>(x[3], 0) & 63)) * x[1];
  return static_cast<int64_t>(product + (uint64_t{1} << ((down - 1) & 63))) >> (down & 63);
}

Expr expand_q_multiply_shift(const Exprs& x) {
  const Type wide = kInt64.with_lanes(x[0]->type.lanes);
  const Expr shift = cast(wide, x[3]);
  const Expr down = binary(Op::Max, constant(wide, 0) - shift, 0) + x[2];
  const Expr product = binary(Op::ShiftLeft, cast(wide, x[0]), binary(Op::Max, shift, 0)) * x[1];
  return cast(x[0]->type, binary(Op::ShiftRight, product + binary(Op::ShiftLeft, constant(wide, 1), down - 1), down));
}

Expr expand_abs(const Exprs& x) {
  if (x[0]->type.is_float()) return built_in("fabs", x[0]);
  return x[0]->type.kind == Type::UInt ? x[0] : binary(Op::Max, x[0], constant(x[0]->type, 0) - x[0]);
}

Expr expand_dot(const Exprs& x) {
  const Expr products = x[0] * x[1];
  Expr sum = lane_of(products, 0);
  for (int lane = 1; lane < products->type.lanes; ++lane) sum = sum + lane_of(products, lane);
  return sum;
}

constexpr Intrinsic kIntrinsics[] = {
    // TVM's intrinsics.
    unary<std::acos>("acos"),
    unary<std::acosh>("acosh"),
    unary<std::asin>("asin"),
    unary<std::asinh>("asinh"),
    unary<std::atan>("atan"),
    unary<std::atanh>("atanh"),
    unary<std::ceil>("ceil"),
    unary<std::cos>("cos"),
    unary<std::cosh>("cosh"),
    unary<std::erf>("erf"),
    unary<std::exp>("exp"),
    unary<std::exp2>("exp2"),
    unary<power_of_ten>("exp10"),
    unary<std::fabs>("fabs"),
    unary<std::floor>("floor"),
    unary<std::log>("log"),
    unary<std::log10>("log10"),
    unary<std::log1p>("log1p"),
    unary<std::log2>("log2"),
    unary<std::nearbyint>("nearbyint", "rint"),
    unary<std::round>("round"),
    unary<reciprocal_root>("rsqrt"),
    unary<std::sin>("sin"),
    unary<std::sinh>("sinh"),
    unary<std::sqrt>("sqrt"),
    unary<std::tan>("tan"),
    unary<std::tanh>("tanh"),
    unary<std::trunc>("trunc"),
    floats("atan2", 2, [](Floats x, Type) { return std::atan2(x[0], x[1]); }),
    floats("copysign", 2, [](Floats x, Type) { return std::copysign(x[0], x[1]); }),
    floats("fma", 3, [](Floats x, Type) { return std::fma(x[0], x[1], x[2]); }),
    floats("fmod", 2, [](Floats x, Type) { return std::fmod(x[0], x[1]); }),
    floats("hypot", 2, [](Floats x, Type) { return std::hypot(x[0], x[1]); }),
    floats("pow", 2, [](Floats x, Type) { return std::pow(x[0], x[1]); }),
    floats("nextafter", 2,
           [](Floats x, Type type) -> double {
             if (type.bits == 64) return std::nextafter(x[0], x[1]);
             return std::nextafter(static_cast<float>(x[0]), static_cast<float>(x[1]));
           }),
    expanded(floats("ldexp", 2, scale_by_power), expand_ldexp),
    expanded(floats("sigmoid", 1, [](Floats x, Type) { return 1 / (1 + std::exp(-x[0])); }), expand_sigmoid),
    predicate(
        "isnan", [](Floats x, Type) -> double { return std::isnan(x[0]); },
        [](const Exprs& x) { return binary(Op::NotEqual, x[0], x[0]); }),
    predicate(
        "isinf", [](Floats x, Type) -> double { return std::isinf(x[0]); },
        [](const Exprs& x) { return equals(built_in("fabs", x[0]), infinity(x[0])); }),
    predicate(
        "isfinite", [](Floats x, Type) -> double { return std::isfinite(x[0]); },
        [](const Exprs& x) { return less(built_in("fabs", x[0]), infinity(x[0])); }),
    {.name = "abs",
     .operands = Intrinsic::Numbers,
     .on_floats = [](Floats x, Type) { return std::fabs(x[0]); },
     .on_integers = [](Integers x,
                       Type type) { return static_cast<int64_t>(std::max(exact(x[0], type), -exact(x[0], type))); },
     .expand = expand_abs},
    integers("clz", 1,
             [](Integers x, Type type) -> int64_t { return std::countl_zero(bits_of(x[0], type)) - (64 - type.bits); }),
    integers("popcount", 1, [](Integers x, Type type) -> int64_t { return std::popcount(bits_of(x[0], type)); }),
    // The text's promise that a value is the same for all work-items of a group.
    expanded(integers("tvm_thread_invariant", 1, [](Integers x, Type) { return x[0]; }),
             [](const Exprs& x) { return x[0]; }),
    expanded(integers("q_multiply_shift", 4, q_multiply_shift), expand_q_multiply_shift),

    // OpenCL's other built-ins.
    unary<std::cbrt>("cbrt"),
    unary<std::erfc>("erfc"),
    unary<std::expm1>("expm1"),
    unary<std::tgamma>("tgamma"),
    only_32_bits(unary<std::cos>("native_cos")),
    only_32_bits(unary<std::exp>("native_exp")),
    only_32_bits(unary<std::exp2>("native_exp2")),
    only_32_bits(unary<power_of_ten>("native_exp10")),
    only_32_bits(unary<std::log>("native_log")),
    only_32_bits(unary<std::log2>("native_log2")),
    only_32_bits(unary<std::log10>("native_log10")),
    only_32_bits(unary<reciprocal>("native_recip")),
    only_32_bits(unary<reciprocal_root>("native_rsqrt")),
    only_32_bits(unary<std::sin>("native_sin")),
    only_32_bits(unary<std::sqrt>("native_sqrt")),
    only_32_bits(unary<std::tan>("native_tan")),
    only_32_bits(floats("native_divide", 2, [](Floats x, Type) { return x[0] / x[1]; })),
    only_32_bits(floats("native_powr", 2, [](Floats x, Type) { return std::pow(x[0], x[1]); })),
    floats("powr", 2, [](Floats x, Type) { return x[0] < 0 ? NAN : std::pow(x[0], x[1]); }),
    floats("fdim", 2, [](Floats x, Type) { return std::fdim(x[0], x[1]); }),
    floats("fmax", 2, [](Floats x, Type) { return std::fmax(x[0], x[1]); }),
    floats("fmin", 2, [](Floats x, Type) { return std::fmin(x[0], x[1]); }),
    floats("mad", 3, [](Floats x, Type) { return x[0] * x[1] + x[2]; }),
    floats("mix", 3, [](Floats x, Type) { return x[0] + (x[1] - x[0]) * x[2]; }),
    floats("remainder", 2, [](Floats x, Type) { return std::remainder(x[0], x[1]); }),
    floats("sign", 1,
           [](Floats x, Type) { return std::isnan(x[0]) ? 0
                                       : x[0] == 0      ? x[0]
                                                        : std::copysign(1.0, x[0]); }),
    floats("step", 2, [](Floats x, Type) { return x[1] < x[0] ? 0.0 : 1.0; }),
    {.name = "dot",
     .arity = 2,
     .result = Intrinsic::LaneSum,
     .on_floats = [](Floats x, Type) { return x[0] * x[1]; },
     .expand = expand_dot},
    {.name = "clamp",
     .arity = 3,
     .operands = Intrinsic::Numbers,
     .on_floats = [](Floats x, Type) { return std::fmin(std::fmax(x[0], x[1]), x[2]); },
     .on_integers = [](Integers x, Type type) { return *fold(Op::Min, type, *fold(Op::Max, type, x[0], x[1]), x[2]); },
     .expand = [](const Exprs& x) { return binary(Op::Min, binary(Op::Max, x[0], x[1]), x[2]); }},
    integers("add_sat", 2, [](Integers x, Type type) { return saturate(exact(x[0], type) + exact(x[1], type), type); }),
    integers("sub_sat", 2, [](Integers x, Type type) { return saturate(exact(x[0], type) - exact(x[1], type), type); }),
    integers("hadd", 2,
             [](Integers x, Type type) { return saturate((exact(x[0], type) + exact(x[1], type)) >> 1, type); }),
    only_32_bits(integers("mul24", 2, [](Integers x, Type type) { return *fold(Op::Mul, type, x[0], x[1]); })),
    only_32_bits(
        integers("mad24", 3,
                 [](Integers x, Type type) { return *fold(Op::Add, type, *fold(Op::Mul, type, x[0], x[1]), x[2]); })),
    integers("mul_hi", 2,
             [](Integers x, Type type) {
               return static_cast<int64_t>(static_cast<unsigned __int128>(exact(x[0], type)) * exact(x[1], type) >>
                                           type.bits);
             }),
    integers("rotate", 2,
             [](Integers x, Type type) {
               const int count = static_cast<int>(x[1] & (type.bits - 1));
               const uint64_t value = bits_of(x[0], type);
               return static_cast<int64_t>(count == 0 ? value : value << count | value >> (type.bits - count));
             }),
};

}  // namespace

std::span<const Intrinsic> intrinsics() { return kIntrinsics; }

const Intrinsic* find_intrinsic(std::string_view name) {
  for (const auto field : {&Intrinsic::name, &Intrinsic::opencl}) {
    const auto* found = std::ranges::find(kIntrinsics, name, field);
    if (found != std::end(kIntrinsics) && !name.empty()) return found;
  }
  return nullptr;
}

}  // namespace tir2cl::ir
