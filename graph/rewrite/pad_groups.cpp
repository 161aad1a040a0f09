// Pads a sum over packed weights to whole groups, so that its indices need no division. Weights of 3 bits come ten to a
// word and forty to a scale, and forty seldom divides the length of the sum. The other factor is zero in the new terms.
//
// Before:
//   total = sum(k: 96) of X[k] * (...W[k // 10], T.Cast("uint32", k % 10 * 3)... * S[k // 40])
// After:
//   total = sum(k: 3, k_1: 4, k_2: 10) of
//       T.if_then_else(k * 40 + k_1 * 10 + k_2 < 96, X[k * 40 + k_1 * 10 + k_2], T.float32(0.0)) *
//       (...W[k * 4 + k_1], T.Cast("uint32", k_2 * 3)... * S[k])
//
// Any bits decode to a finite number, and the last scale is one that real terms use too, so the new terms add nothing.

#include "graph/rewrite/pad_groups.h"

#include <set>

#include "graph/walk.h"
#include "ir/analysis/simplify.h"
#include "ir/build.h"
#include "ir/fold.h"

namespace tir2cl::graph {
namespace {

using ir::Expr;

constexpr int64_t kLargestField = 256;

/// Knows the ranges of the reduction's axes, whose extents are constant.
ir::Simplifier facts_about(const Reduction& reduction) {
  ir::Simplifier facts;
  for (const Axis& axis : reduction.axes) facts.declare(axis.var, {0, axis.extent->int_value - 1});
  return facts;
}

/// Replaces `var` in the reduction's term and condition, and simplifies them.
void rewrite(Reduction& reduction, const ir::Var& var, const Expr& value) {
  ir::Simplifier facts = facts_about(reduction);
  for (Expr* expr : {reduction.terms.data(), &reduction.condition})
    *expr = facts.simplify(ir::substitute(*expr, {{var, value}}));
}

/// Splits a lone axis wherever the term divides it, if each of those divisors divides the next. The last group is
/// padded.
void split_at_divisors(Reduction& reduction) {
  const Axis whole = reduction.axes[0];
  std::set<int64_t, std::greater<>> divisors{1};
  ir::visit(reduction.terms[0], [&](const Expr& part) {
    const bool divides = part->op == ir::Op::FloorDiv || part->op == ir::Op::FloorMod;
    if (divides && part->args[0]->var == whole.var && ir::as_int(part->args[1]) > 1)
      divisors.insert(part->args[1]->int_value);
  });
  const int64_t group = *divisors.begin();
  int64_t span = ir::ceil_quotient(whole.extent->int_value, group) * group;
  if (group == 1 || span <= 2 * group || span > INT32_MAX) return;
  std::vector<Axis> axes;
  Expr position = ir::constant(whole.var->type, 0);
  for (const int64_t divisor : divisors) {
    if (span % divisor != 0) return;
    axes.push_back({ir::make_var(whole.var->name, whole.var->type), ir::constant(whole.var->type, span / divisor)});
    position = position + ir::ref(axes.back().var) * divisor;
    span = divisor;
  }
  reduction.axes = std::move(axes);
  reduction.condition = ir::both(ir::less(ir::ref(whole.var), whole.extent), reduction.condition);
  rewrite(reduction, whole.var, position);
}

/// Drops the groups at the end that have no term, which a schedule may have added.
void drop_empty_groups(Reduction& reduction) {
  constexpr int kMostDropped = 16;
  Axis& groups = reduction.axes[0];
  for (int i = 0; i < kMostDropped && groups.extent->int_value > 1; ++i) {
    const Expr last = groups.extent - 1;
    if (facts_about(reduction).decide(ir::substitute(reduction.condition, {{groups.var, last}})) != false) return;
    groups.extent = last;
  }
}

/// Whether `value` is finite at every point of the reduction if it is so where the condition holds: it only scales and
/// offsets bit fields, by floats that depend on nothing but the group. All of its reads must lie inside their tensors.
bool decodes_weights(const Expr& value, const Reduction& reduction, ir::Simplifier& facts) {
  const auto varies = [&](const Expr& expr, size_t first_axis) {
    return std::any_of(reduction.axes.begin() + static_cast<ptrdiff_t>(first_axis), reduction.axes.end(),
                       [&](const Axis& axis) { return uses(expr, axis.var); });
  };
  return !contains(value, [&](const Expr& part) {
    if (!varies(part, 0)) return false;
    if (part->op != ir::Op::Load) {
      const bool is_plain = part->op == ir::Op::Add || part->op == ir::Op::Sub || part->op == ir::Op::Mul;
      if (part->op != ir::Op::Cast || !part->type.is_float())
        return part->type.is_float() ? !is_plain : ir::may_fault(part);
      return !part->args[0]->type.is_float() && facts.range(part->args[0]).high >= kLargestField;
    }
    if (part->args.size() != part->memory->shape.size() || part->memory->scope == ir::Scope::Texture ||
        (part->type.is_float() && varies(part, 1)))
      return true;
    for (size_t i = 0; i < part->args.size(); ++i) {
      const Expr& index = part->args[i];
      if (varies(index, 0) &&
          facts.decide(ir::both(ir::at_least(index, 0), ir::less(index, part->memory->shape[i]))) != true)
        return true;
    }
    return false;
  });
}

}  // namespace

Stage pad_groups(Stage stage) {
  if (stage.reductions.size() != 1 || operator_of(stage.reductions[0].reducer) != ir::Op::Add) return stage;
  Reduction padded = stage.reductions[0];
  if (!std::ranges::all_of(padded.axes, [](const Axis& axis) { return ir::as_int(axis.extent) > 0; })) return stage;
  if (padded.axes.size() == 1) split_at_divisors(padded);
  if (padded.axes.size() < 2 || ir::is_constant(padded.condition, 1) || padded.terms[0]->op != ir::Op::Mul)
    return stage;
  drop_empty_groups(padded);

  // Each group must have a real term, or its scale might be anything.
  ir::Simplifier facts = facts_about(padded);
  ir::Bindings first_term;
  for (size_t i = 1; i < padded.axes.size(); ++i)
    first_term[padded.axes[i].var] = ir::constant(padded.axes[i].var->type, 0);
  if (facts.decide(ir::substitute(padded.condition, first_term)) != true) return stage;
  for (const Axis& axis : stage.axes) {
    if (const auto extent = ir::as_int(axis.extent)) facts.declare(axis.var, {0, *extent - 1});
  }
  ir::Exprs factors = padded.terms[0]->args;
  const size_t weights = decodes_weights(factors[1], padded, facts) ? 1 : 0;
  if (!decodes_weights(factors[weights], padded, facts)) return stage;
  factors[1 - weights] = ir::guarded(std::exchange(padded.condition, ir::boolean(true)), factors[1 - weights]);
  padded.terms[0] = with_args(padded.terms[0], std::move(factors));
  stage.reductions[0] = std::move(padded);
  return stage;
}

}  // namespace tir2cl::graph
