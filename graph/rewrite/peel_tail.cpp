// Weights of 3 bits come ten to a word and forty to a scale, and forty seldom divides the length of the sum:
//
//   total = sum(k: 4096) of f(k, k // 10, k % 10, k // 40)
//     =>
//   total = sum(g: 102, w: 4, i: 10) of f(g * 40 + w * 10 + i, g * 4 + w, i, g)
//   tail = sum(w: 4, i: 10) of f(4080 + w * 10 + i, 408 + w, i, 102) where w * 10 + i < 16
//
// and `total + tail` stands where the total was used.

#include "graph/rewrite/peel_tail.h"

#include <set>

#include "graph/walk.h"
#include "ir/analysis/simplify.h"
#include "ir/build.h"
#include "ir/fold.h"

namespace tir2cl::graph {
namespace {

using ir::Expr;

/// A schedule that pads a sum adds at most a few groups.
constexpr int64_t kLongestTail = 8;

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

/// The reduction over `count` steps of its first axis, from `first` on.
Reduction part_of(Reduction reduction, int64_t first, int64_t count) {
  const ir::Var var = reduction.axes[0].var;
  reduction.axes[0].extent = ir::constant(var->type, count);
  rewrite(reduction, var, count == 1 ? ir::constant(var->type, first) : ir::ref(var) + first);
  if (count == 1) reduction.axes.erase(reduction.axes.begin());
  return reduction;
}

}  // namespace

Stage peel_tail(Stage stage) {
  if (stage.reductions.size() != 1 || !operator_of(stage.reductions[0].reducer)) return stage;
  Reduction padded = stage.reductions[0];
  if (!std::ranges::all_of(padded.axes, [](const Axis& axis) { return ir::as_int(axis.extent) > 0; })) return stage;
  if (padded.axes.size() == 1) split_at_divisors(padded);
  if (padded.axes.size() < 2 || ir::is_constant(padded.condition, 1)) return stage;

  const int64_t groups = padded.axes[0].extent->int_value;
  for (int64_t whole = groups - 1; whole >= std::max<int64_t>(groups - kLongestTail, 2); --whole) {
    const Reduction head = part_of(padded, 0, whole);
    if (!ir::is_constant(head.condition, 1)) continue;
    int64_t end = groups;
    while (end > whole + 1 && ir::is_constant(part_of(padded, end - 1, 1).condition, 0)) --end;
    Reduction tail = part_of(padded, whole, end - whole);
    const ir::Var& total = head.results[0];
    tail.results = {ir::make_var("tail", total->type)};
    const Expr both = combine(head.reducer, {ir::ref(total)}, {ir::ref(tail.results[0])})[0];
    stage = map_exprs(std::move(stage), [&](const Expr& expr) { return ir::substitute(expr, {{total, both}}); });
    stage.reductions = {head, tail};
    break;
  }
  return stage;
}

}  // namespace tir2cl::graph
