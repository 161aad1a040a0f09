// Rewrites what OpenCL C cannot express, or would give another meaning, so that the printer has nothing to decide. Here
// a floor division and a remainder become C's own operators where the dividend cannot be negative, and signed
// arithmetic that may wrap is done unsigned. legalize.h lists all that holds afterwards.
//
// Before:
//   B[t] = A[t // 8] * 1103515245 + A[t % 3] // 5
// After:
//   B[t] = T.Cast("int32", T.Cast("uint32", A[T.shift_right(t, 3)]) * T.uint32(1103515245) +
//       T.Cast("uint32", A[T.truncmod(t, 3)] // 5))

#include "codegen/opencl/legalize.h"

#include <fmt/core.h>

#include <bit>
#include <cmath>

#include "codegen/opencl/storage.h"
#include "ir/build.h"
#include "ir/fold.h"
#include "ir/indexing.h"
#include "ir/intrinsic.h"
#include "ir/mutator.h"

namespace tir2cl::codegen {
namespace {

using namespace ir;

bool is_ring_operation(const Expr& expr) { return expr->op == Op::Add || expr->op == Op::Sub || expr->op == Op::Mul; }

/// A boolean that went through an integer, as it does for `T.tvm_thread_invariant`, is the boolean itself.
Expr without_round_trip(const Expr& conversion) {
  const Expr& operand = conversion->args[0];
  const bool returns = conversion->type.is_bool() && operand->op == Op::Cast && operand->args[0]->type.is_bool();
  return returns ? operand->args[0] : conversion;
}

/// The value of a scalar comparison of two constants, or of an integer with itself. A compiler warns of those.
std::optional<bool> evident_truth(const Expr& expr) {
  if (!is_comparison(expr->op) || expr->type.is_vector()) return std::nullopt;
  const Expr& a = expr->args[0];
  const Expr& b = expr->args[1];
  const auto by_order = [&](int64_t order) { return fold(expr->op, kInt32, order, 0) != 0; };
  if (!a->type.is_float() && equal(a, b)) return by_order(0);
  if (a->op != Op::Const || b->op != Op::Const) return std::nullopt;
  if (!a->type.is_float()) return fold(expr->op, a->type, a->int_value, b->int_value) != 0;
  if (std::isunordered(a->float_value, b->float_value)) return expr->op == Op::NotEqual;
  return by_order(a->float_value < b->float_value ? -1 : a->float_value > b->float_value ? 1 : 0);
}

/// Converts an integer to a type that is no wider, past any earlier conversion that kept those bits.
Expr low_bits(Type type, const Expr& value) {
  const bool keeps_bits =
      value->op == Op::Cast && value->args[0]->type.is_integer() && value->args[0]->type.bits >= type.bits;
  return cast(type, keeps_bits ? value->args[0] : value);
}

Expr without_constants(const Expr& logic) { return binary(logic->op, logic->args[0], logic->args[1]); }

class Legalizer : public Mutator {
 public:
  explicit Legalizer(const Target& target) : target_(target) {}
  using Mutator::mutate;

 private:
  void mutate(const Stmt& stmt, Block& out) override {
    const auto* store = stmt->as<Store>();
    if (store == nullptr) return Mutator::mutate(stmt, out);
    out.push_back(with_store(stmt, {store->memory, indices_of(store->memory, store->indices), mutate(store->value)}));
  }

  Expr mutate(const Expr& expr) override {
    if (expr->args.empty() || kernel == nullptr) return expr;
    const Exprs& args = expr->args;
    const int lanes = expr->type.lanes;
    const bool orders_or_counts =
        (expr->op >= Op::Add && expr->op <= Op::ShiftRight) || (expr->op >= Op::Less && expr->op <= Op::GreaterEqual);
    if (orders_or_counts && args[0]->type.is_bool()) {
      return mutate(cast(expr->type, make(expr->op, {cast(kInt32.with_lanes(lanes), args[0]),
                                                     cast(kInt32.with_lanes(lanes), args[1])})));
    }
    if (const auto known = evident_truth(expr)) return boolean(*known);
    switch (expr->op) {
      case Op::Load:
        return expr->memory->scope == Scope::Texture ? read_texture(expr)
                                                     : with_args(expr, indices_of(expr->memory, args));
      case Op::Add:
      case Op::Sub:
      case Op::Mul: return arithmetic(expr);
      case Op::Div:
      case Op::Mod:
      case Op::FloorDiv:
      case Op::FloorMod: return division(expr);
      case Op::ShiftLeft:
      case Op::ShiftRight: return shift(expr);
      case Op::Cast:
        // NVIDIA's assembler miscompiles a division of a float that was converted straight to 16 bits.
        if (args[0]->type.is_float() && expr->type.is_integer() && expr->type.bits < 32)
          return mutate(cast(expr->type, cast(kInt32.with_lanes(lanes), args[0])));
        return without_round_trip(Mutator::mutate(expr));
      case Op::And:
      case Op::Or:
        if (Expr compared = as_unsigned_comparison(expr)) return compared;
        return lanes > 1 ? mutate(make(expr->op == Op::And ? Op::BitAnd : Op::BitOr, args))
                         : without_constants(Mutator::mutate(expr));
      case Op::BitNot: return expr->type.is_bool() ? negate(mutate(args[0])) : Mutator::mutate(expr);
      case Op::Ramp: {
        const Expr steps = per_lane(lanes, [&](int lane) { return constant(args[0]->type, lane); });
        return mutate(args[0] + steps * args[1]);
      }
      case Op::Lane: return choose_lane(mutate(args[0]), args[1]);
      case Op::Call: return intrinsic_call(expr);
      default: return Mutator::mutate(expr);
    }
  }

  /// `x >= 0 and x < limit`, for a limit that is not negative, needs only one comparison. Null for anything else.
  Expr as_unsigned_comparison(const Expr& logic) {
    const Expr& low = logic->args[0];
    const Expr& high = logic->args[1];
    if (logic->op != Op::And || low->op != Op::GreaterEqual || high->op != Op::Less) return nullptr;
    const Expr& x = low->args[0];
    const int64_t limit = as_int(high->args[1]).value_or(-1);
    if (limit < 0 || x->type.kind != Type::Int || x->type.bits < 32 || !is_constant(low->args[1], 0) ||
        !equal(x, high->args[0]))
      return nullptr;
    const Type bits{Type::UInt, x->type.bits};
    return less(low_bits(bits, mutate(x)), limit);
  }

  Expr intrinsic_call(const Expr& expr) {
    const Intrinsic& intrinsic = *expr->intrinsic;
    const Type type = expr->type;
    if (intrinsic.name == "nextafter" && type.is_half())
      throw ProgramError(expr->location, "`nextafter` is not supported for float16",
                         "step the bits with `T.reinterpret`");
    if (intrinsic.expand != nullptr) return mutate(intrinsic.expand(expr->args));
    if (!intrinsic.needs_32_bits || type.bits == 32) return Mutator::mutate(expr);
    if (type.bits == 64) {
      throw ProgramError(expr->location, fmt::format("OpenCL has no `{}` for {}", intrinsic.name, to_string(type)),
                         "cast its operands to 32 bits");
    }
    const Type wide{type.kind, 32, type.lanes};
    Exprs args = expr->args;
    for (Expr& arg : args) arg = cast(wide, arg);
    return mutate(cast(type, call(intrinsic, wide, std::move(args), expr->location)));
  }

  /// A coordinate as an int32. One that is too large for that stays outside the image.
  Expr coordinate(Expr position) {
    if (position->type.bits == 64) {
      const Interval values = facts.range(position);
      if (values.high > INT32_MAX) position = binary(Op::Min, position, INT32_MAX);
      if (values.low < INT32_MIN) position = binary(Op::Max, position, -1);
    }
    return as_int(position) ? int32(position->int_value) : cast(kInt32, mutate(position));
  }

  Exprs indices_of(const Memory& memory, Exprs indices) {
    if (memory->scope == Scope::Texture) {
      for (size_t axis = 0; axis < 3; ++axis) indices[axis] = coordinate(indices[axis]);
      indices[3] = dense(int32(0), memory->image.lanes);
      return indices;
    }
    const int lanes = indices[0]->type.lanes;
    const Expr base = dense_base(indices[0]);
    // Every access is guarded by now, so its index is below the size. Addresses are cheaper from 32 bits.
    if (lanes == 1 && base->type.bits == 64 && !as_int(base) &&
        as_int(element_count(memory)).value_or(INT32_MAX) < INT32_MAX / 8)
      return {low_bits(kInt32, mutate(base))};
    if (lanes == 1 || lanes == 3 || as_int(base)) return {dense(mutate(base), lanes)};
    const Linear sum = facts.linear(base);
    if (sum.common_factor() % lanes != 0) return {dense(mutate(base), lanes)};
    // A sum that wraps is still a multiple of a power of two.
    const Expr position =
        facts.range(sum).fits(base->type) ? facts.express(sum.divided(lanes), base->type) : floor_div(base, lanes);
    return {dense(make(Op::Mul, {mutate(position), constant(base->type, lanes)}), lanes)};
  }

  bool is_inside(const Image& image, const Exprs& at) {
    const auto is_below = [&](const Expr& position, const Expr& extent) {
      if (as_int(extent)) return facts.range(position).within({0, extent->int_value - 1});
      return facts.decide(within(position, extent)) == true;
    };
    return is_below(at[1], image.height) && is_below(at[0], image.width) && is_below(at[2], image.layers);
  }

  Expr read_texture(const Expr& expr) {
    const int lanes = expr->memory->image.lanes;
    Expr texel = load(expr->memory, indices_of(expr->memory, expr->args), expr->type.element(), expr->location);
    // An Adreno's sampler takes its coordinates as floats, which costs two conversions for each read.
    if (target_.adreno_model != 0 && is_inside(expr->memory->image, expr->args)) {
      ExprNode node = *texel;
      node.int_value = kInsideImage;
      texel = make(std::move(node));
    }
    const Expr& channel = expr->args[3];
    const Expr first = dense_base(channel);
    if (first && is_constant(first, 0) && channel->type.lanes == lanes) return texel;
    return per_lane(channel->type.lanes, [&](int lane) { return choose_lane(texel, lane_of(channel, lane)); });
  }

  /// `vector` is legal already, and `position` is not yet. A lane that the vector lacks gives zero.
  Expr choose_lane(const Expr& vector, const Expr& position) {
    const Interval possible = facts.range(position);
    const Interval present = meet(possible, {0, vector->type.lanes - 1});
    auto lane = static_cast<int>(present.high);
    Expr result = possible.within(present) ? lane_of(vector, lane--) : constant(vector->type.element(), 0);
    for (const Expr chosen = mutate(position); lane >= present.low && present.low <= present.high; --lane) {
      result = make(Op::Select, {equals(chosen, lane), lane_of(vector, lane), result});
    }
    return result;
  }

  /// The range of a tree of sums and products, or nothing if a step of it may overflow.
  std::optional<Interval> exact_range(const Expr& expr) const {
    if (!is_ring_operation(expr)) return facts.range(expr);
    const auto a = exact_range(expr->args[0]);
    const auto b = a ? exact_range(expr->args[1]) : std::nullopt;
    if (!a || !b) return std::nullopt;
    const Interval values = expr->op == Op::Add ? *a + *b : expr->op == Op::Sub ? *a - *b : *a * *b;
    return values.fits(expr->type) ? std::optional(values) : std::nullopt;
  }

  Expr compute_in(Type type, const Expr& expr) {
    if (is_ring_operation(expr)) {
      return type == expr->type ? map_args(expr, [&](const Expr& arg) { return compute_in(type, arg); })
                                : make(expr->op, {compute_in(type, expr->args[0]), compute_in(type, expr->args[1])});
    }
    const Expr& single = expr->op == Op::Broadcast ? expr->args[0] : expr;
    if (as_int(single)) return constant(type, single->int_value);
    return broadcast(cast(type.with_lanes(single->type.lanes), mutate(single)), type.lanes);
  }

  Expr arithmetic(const Expr& expr) {
    const Type type = expr->type;
    // C computes narrow scalars in int, where only a product of two ushorts can overflow. Vectors keep their width.
    const bool is_promoted = type.bits < 32 && !type.is_vector();
    if (is_promoted ? type != Type{Type::UInt, 16} : type.kind != Type::Int) return Mutator::mutate(expr);
    const Type wrapping{Type::UInt, is_promoted ? uint8_t{32} : type.bits, type.lanes};
    return cast(type, compute_in(exact_range(expr) ? type : wrapping, expr));
  }

  Expr shift(const Expr& expr) {
    Expr result = Mutator::mutate(expr);
    const int bits = expr->type.bits;
    if (facts.range(expr->args[1]).within({0, bits - 1})) return result;
    return with_args(result, {result->args[0], binary(Op::BitAnd, result->args[1], bits - 1)});
  }

  /// C leaves the least integer over -1 undefined, and a CPU traps on it. So a divisor of -1 is taken out.
  Expr division(const Expr& expr) {
    const Expr& a = expr->args[0];
    const Expr& b = expr->args[1];
    const bool floors = expr->op == Op::FloorDiv || expr->op == Op::FloorMod;
    const bool may_overflow = expr->type.kind == Type::Int && facts.range(b).overlaps({-1, -1}) &&
                              facts.range(a).low <= Interval::of(expr->type).low;
    if (!may_overflow) return floors ? floor_division(expr) : Mutator::mutate(expr);
    const Expr is_minus_one = equals(b, -1);
    const Expr by_other = with_args(expr, {a, make(Op::Select, {is_minus_one, constant(b->type, 1), b})});
    Expr result = floors ? floor_division(by_other) : Mutator::mutate(by_other);
    if (expr->op == Op::Mod || expr->op == Op::FloorMod) return result;
    return make(Op::Select, {mutate(is_minus_one), mutate(make(Op::Sub, {constant(a->type, 0), a})), result});
  }

  Expr floor_division(const Expr& expr) {
    const Expr& a = expr->args[0];
    const Expr& b = expr->args[1];
    const bool is_quotient = expr->op == Op::FloorDiv;
    if (expr->type.is_float()) {
      const Expr quotient = call(*find_intrinsic("floor"), a->type, {binary(Op::Div, a, b)});
      return mutate(is_quotient ? quotient : a - quotient * b);
    }
    const Interval divisor = facts.range(b);
    if (divisor.is_point() && divisor.low > 0 && std::has_single_bit(static_cast<uint64_t>(divisor.low))) {
      const auto power = static_cast<uint64_t>(divisor.low);
      return is_quotient ? binary(Op::ShiftRight, mutate(a), std::countr_zero(power))
                         : binary(Op::BitAnd, mutate(a), static_cast<int64_t>(power - 1));
    }
    const Expr x = mutate(a);
    const Expr y = mutate(b);
    if (const Interval dividend = facts.range(a); divisor.low >= 0 && dividend.low >= 0) {
      ExprNode plain = *make(is_quotient ? Op::Div : Op::Mod, {x, y}, expr->location);
      // An Adreno has neither a division nor the upper half of a product, by which other GPUs divide by a constant.
      constexpr Interval kSmall{0, (1 << kSmallDividendBits) - 1};
      if (target_.adreno_model != 0 && expr->type == kInt32 && as_int(y) > 0 && join(dividend, divisor).within(kSmall))
        plain.int_value = kSmallDivision;
      return make(std::move(plain));
    }
    return per_lane(expr->type.lanes, [&](int lane) {
      return make(expr->op, {lane_of(x, lane), lane_of(y, lane)}, expr->location);
    });
  }

  const Target& target_;
};

}  // namespace

Function legalize(Function function, const Target& target) {
  return Legalizer(target).mutate(map_kernels(std::move(function), [](Kernel kernel, Location) {
    kernel.body = split_gathers(unify_storage(kernel.body));
    return kernel;
  }));
}

}  // namespace tir2cl::codegen
