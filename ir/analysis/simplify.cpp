#include "ir/analysis/simplify.h"

#include "ir/build.h"

namespace tir2cl::ir {
namespace {

// Larger expressions are simplified in parts, which keeps the time linear.
constexpr uint32_t kMaxIndexSize = 400;

bool is_small_index(const Expr& expr) { return is_index_arithmetic(expr) && expr->size <= kMaxIndexSize; }

Expr fold_cast(const Expr& expr) {
  const Expr& value = expr->args[0];
  const Type type = expr->type;
  if (value->op == Op::Const && value->type.is_float() && type.is_float())
    return float_constant(type, value->float_value);
  // Beyond 53 bits, going through a double would round twice.
  if (const auto known = as_int(value)) {
    const bool is_exact =
        std::abs(static_cast<double>(*known)) < 0x1p53 && (*known >= 0 || value->type.kind == Type::Int);
    if (!type.is_float() || is_exact) return constant(type, *known);
  }
  return expr;
}

/// A vector that is a ramp or a broadcast, as its base and stride.
std::optional<std::pair<Expr, Expr>> as_ramp(const Expr& vector) {
  if (vector->op == Op::Ramp) return std::pair(vector->args[0], vector->args[1]);
  if (vector->op == Op::Broadcast) return std::pair(vector->args[0], constant(vector->type.element(), 0));
  return std::nullopt;
}

/// Writes integer arithmetic on ramps as one ramp, or gives null.
Expr merge_ramps(const Expr& expr) {
  if (!expr->type.is_integer() || (expr->op != Op::Add && expr->op != Op::Sub && expr->op != Op::Mul)) return nullptr;
  const auto a = as_ramp(expr->args[0]);
  const auto b = as_ramp(expr->args[1]);
  if (!a || !b) return nullptr;
  if (expr->op == Op::Mul && !is_constant(a->second, 0) && !is_constant(b->second, 0)) return nullptr;
  const Expr stride =
      expr->op == Op::Mul ? a->second * b->first + b->second * a->first : binary(expr->op, a->second, b->second);
  return ramp(binary(expr->op, a->first, b->first), stride, expr->type.lanes);
}

}  // namespace

std::optional<bool> Simplifier::decide(const Expr& condition) {
  const auto value = as_int(simplify(condition));
  return value ? std::optional(*value != 0) : std::nullopt;
}

Expr Simplifier::simplify_logic(const Expr& expr) {
  const Expr first = simplify(expr->args[0]);
  if (expr->op == Op::Not) return as_int(first) ? boolean(first->int_value == 0) : with_args(expr, {first});
  const Scope scope(*this);
  assume(first, expr->op == Op::And);
  return binary(expr->op, first, simplify(expr->args[1]));
}

Expr Simplifier::simplify_choice(const Expr& expr) {
  Expr condition = simplify(expr->args[0]);
  if (condition->op == Op::Broadcast) condition = condition->args[0];
  if (const auto known = as_int(condition)) return simplify(expr->args[*known != 0 ? 1 : 2]);
  const auto branch = [&](bool truth) {
    const Scope scope(*this);
    if (expr->op == Op::IfThenElse) assume(condition, truth);
    return simplify(expr->args[truth ? 1 : 2]);
  };
  Expr chosen = branch(true);
  const Expr otherwise = branch(false);
  if (equal(chosen, otherwise) && chosen->args.empty()) return chosen;
  if (expr->op == Op::IfThenElse && chosen->op == Op::IfThenElse && equal(chosen->args[2], otherwise)) {
    return guarded(both(condition, chosen->args[0]), chosen->args[1], otherwise);
  }
  return with_args(expr, {condition, chosen, otherwise});
}

/// The rules for a node whose operands are simplified already.
Expr Simplifier::simplify_vector(const Expr& expr) {
  const Exprs& args = expr->args;
  const int lanes = expr->type.lanes;
  if (expr->op == Op::Cast && args[0]->op == Op::Ramp && expr->type.is_integer() && expr->type.bits >= 32) {
    const Type element = expr->type.element();
    const Interval values = range(linear(args[0]->args[0])) + range(args[0]->args[1]) * Interval{0, lanes - 1};
    if (values.fits(args[0]->type) && args[0]->type.kind == Type::Int) {
      return simplify(ramp(cast(element, args[0]->args[0]), cast(element, args[0]->args[1]), lanes));
    }
  }
  if (expr->op == Op::Lane && as_int(args[1]) && args[1]->int_value >= 0 && args[1]->int_value < args[0]->type.lanes) {
    const Expr lane = lane_of(args[0], static_cast<int>(args[1]->int_value));
    return args[0]->op == Op::Ramp ? simplify(lane) : lane;
  }
  if (expr->op == Op::Ramp && is_constant(args[1], 0)) return broadcast(args[0], lanes);
  const bool is_operator = expr->op >= Op::Add && expr->op <= Op::Not;
  if (!is_operator && expr->op != Op::Cast) return expr;
  if (std::ranges::all_of(args, [](const Expr& arg) { return arg->op == Op::Broadcast; })) {
    Exprs scalars;
    for (const Expr& arg : args) scalars.push_back(arg->args[0]);
    const Expr scalar = is_operator ? make(expr->op, scalars, expr->location) : cast(expr->type.element(), scalars[0]);
    return broadcast(is_small_index(scalars[0]) ? simplify(scalar) : simplify_vector(scalar), lanes);
  }
  if (expr->op == Op::Cast) return fold_cast(expr);
  if (const Expr merged = merge_ramps(expr)) return merged->reads_memory ? merged : simplify(merged);
  const bool has_constant = args.size() == 2 && (as_int(args[0]) || as_int(args[1]));
  return has_constant && args[0]->type == args[1]->type ? binary(expr->op, args[0], args[1]) : expr;
}

Expr Simplifier::simplify_index(const Expr& index) {
  const auto narrowed = [](const Expr& scalar) -> Expr {
    if (scalar->op == Op::Cast && scalar->type == kInt64 && scalar->args[0]->type == kInt32) return scalar->args[0];
    return as_int(scalar) && scalar->int_value == static_cast<int32_t>(scalar->int_value) ? int32(scalar->int_value)
                                                                                          : scalar;
  };
  Expr result = simplify(index);
  if (result->type.element() != kInt64) return result;
  if (!result->type.is_vector()) return narrowed(result);
  if (result->op != Op::Ramp) {
    // A gather is read lane by lane anyway.
    if (result->reads_memory || result->size > kMaxIndexSize) return result;
    const Expr spelt_out = rewrite(result, [](const Expr& part) {
      return part->op == Op::Ramp ? per_lane(part->type.lanes, [&](int lane) { return lane_of(part, lane); }) : part;
    });
    Exprs lanes;
    for (int lane = 0; lane < result->type.lanes; ++lane) lanes.push_back(narrowed(simplify(lane_of(spelt_out, lane))));
    const bool all_fit = std::ranges::all_of(lanes, [](const Expr& lane) { return lane->type == kInt32; });
    return all_fit ? make(Op::Vector, std::move(lanes)) : result;
  }
  const Expr base = narrowed(result->args[0]);
  const Expr stride = narrowed(result->args[1]);
  const bool fits = base->type == kInt32 && stride->type == kInt32 && range(result).within(Interval::of(kInt32));
  return fits ? ramp(base, stride, result->type.lanes) : result;
}

Expr Simplifier::simplify(const Expr& expr) {
  if (expr->op == Op::Const) return expr;
  if (expr->op == Op::Var) {
    const auto found = bound_.find(expr->var);
    if (found == bound_.end()) return expr;
    if (!is_index_arithmetic(expr)) return found->second;
  }
  if (is_small_index(expr)) return express(canonical(expr), expr->type);
  const bool is_scalar = !expr->type.is_vector();
  if (is_comparison(expr->op) && is_small_index(expr->args[0]) && is_small_index(expr->args[1])) return compare(expr);
  if (is_scalar && expr->op >= Op::And && expr->op <= Op::Not) return simplify_logic(expr);
  if (expr->op == Op::Select || expr->op == Op::IfThenElse) return simplify_choice(expr);
  if (expr->op == Op::Load) return map_args(expr, [&](const Expr& arg) { return simplify_index(arg); });
  return simplify_vector(map_args(expr, [&](const Expr& arg) { return simplify(arg); }));
}

}  // namespace tir2cl::ir
