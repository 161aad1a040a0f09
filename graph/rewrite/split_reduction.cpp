// Splits a reduction across work-groups, which is also known as split-K or rfactor.
//
// Before:
//   stage B(i: 2):
//     total = sum(k: 4096) of A[i, k]
//     B[i] = total
// After:
//   stage B_partial(part: 8, i: 2):
//     total = sum(k: 512) of A[i, part * 512 + k]
//     B_partial[part, i] = total
//   stage B(i: 2):
//     total = sum(part: 8) of B_partial[part, i]
//     B[i] = total

#include "graph/rewrite/split_reduction.h"

#include <algorithm>

#include "graph/dataflow.h"
#include "graph/walk.h"
#include "ir/build.h"

namespace tir2cl::graph {
namespace {

using ir::Expr;

bool uses(const Stage& stage, const ir::Var& var) {
  bool is_used = false;
  for_each_expr(stage, [&](const Expr& expr) { is_used = is_used || ir::uses(expr, var); });
  return is_used;
}

void drop_unused_reductions(Stage& stage, size_t count) {
  for (size_t i = count; i-- > 0;) {
    if (std::ranges::none_of(stage.reductions[i].results, [&](const ir::Var& result) { return uses(stage, result); }))
      stage.reductions.erase(stage.reductions.begin() + static_cast<ptrdiff_t>(i));
  }
}

/// Makes the reduction cover only the run of `axis` that `part` names.
void keep_one_part(Reduction& reduction, size_t axis, const Axis& part) {
  const auto [var, extent] = reduction.axes[axis];
  const int64_t parts = part.extent->int_value;
  const Expr length = ir::floor_div(extent + (parts - 1), parts);
  const Expr start = ir::cast(var->type, ir::ref(part.var)) * length;
  const Expr position = ir::is_constant(length, 1) ? start : start + ir::ref(var);
  for (Expr& term : reduction.terms) term = ir::substitute(term, {{var, position}});
  reduction.condition = ir::substitute(reduction.condition, {{var, position}});
  if (ir::as_int(extent).value_or(1) % parts != 0)
    reduction.condition = ir::both(ir::less(position, extent), reduction.condition);
  reduction.axes[axis].extent = length;
  if (ir::is_constant(length, 1)) reduction.axes.erase(reduction.axes.begin() + static_cast<ptrdiff_t>(axis));
}

}  // namespace

Nodes SplitReduction::nodes() const {
  Nodes all;
  for (const ir::Memory& temporary : temporaries) all.push_back(allocation_of(temporary));
  all.insert(all.end(), {partial, rest});
  return all;
}

std::optional<SplitReduction> split_reduction(const Stage& stage, size_t reduction, size_t axis, int64_t parts) {
  const Reduction& whole = stage.reductions.at(reduction);
  if (parts < 2 || ir::as_int(whole.axes.at(axis).extent).value_or(parts) < parts) return std::nullopt;
  const Axis part{ir::make_var("part"), ir::int32(parts)};

  Stage partial{stage.name + "_partial", stage.location, {part}};
  partial.typical_sizes = stage.typical_sizes;
  partial.layer = stage.layer;
  partial.reductions.assign(stage.reductions.begin(), stage.reductions.begin() + static_cast<ptrdiff_t>(reduction) + 1);
  keep_one_part(partial.reductions.back(), axis, part);
  drop_unused_reductions(partial, reduction);
  for (const Axis& spatial : stage.axes) {
    if (uses(partial, spatial.var)) partial.axes.push_back(spatial);
  }
  ir::Exprs shape, element;
  for (const auto& [var, extent] : partial.axes) {
    shape.push_back(extent);
    element.push_back(ir::ref(var));
  }

  SplitReduction split{.rest = stage};
  Reduction& of_parts =
      split.rest.reductions[reduction] = {.axes = {part}, .reducer = whole.reducer, .results = whole.results};
  for (const ir::Var& result : whole.results) {
    const ir::Memory& temporary =
        split.temporaries.emplace_back(make_temporary(partial.name, result->type, shape, stage.location));
    partial.outputs.push_back({temporary, element, ir::ref(result)});
    of_parts.terms.push_back(ir::load(temporary, element, result->type));
  }
  drop_unused_reductions(split.rest, reduction);
  split.partial = with_new_variables(std::move(partial));
  return split;
}

}  // namespace tir2cl::graph
