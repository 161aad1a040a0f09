// Writes each axis of a stage in terms of the kernel's counters, and deals with factors that do not divide their axis.
// For an axis x of 30 points:
//
//   bind x 8      x = min(rest * 8 + item, 29), stored if rest * 8 + item < 30
//   tile x 4      x = min(rest * 4, 26) + i, stored if x >= rest * 4
//   unroll x 4    x = rest * 4 + i, added if x < 30
//
// So work-items past the edge compute some output again and store nothing, and no read needs a guard of its own. The
// last tile moves inwards as a whole, which keeps its outputs neighbours that can share a window.

#include "schedule/counters.h"

#include <fmt/core.h>

#include "ir/build.h"
#include "ir/fold.h"
#include "ir/indexing.h"

namespace tir2cl::schedule {

using namespace ir;

namespace {

Expr rounded_up(const Expr& extent, int64_t factor) {
  const auto fixed = as_int(extent);
  return fixed ? constant(extent->type, ceil_quotient(*fixed, factor)) : floor_div(extent + (factor - 1), factor);
}

}  // namespace

int64_t point_count(const LoopAxes& loop_axes) {
  int64_t count = 1;
  for (const LoopAxis& loop_axis : loop_axes) count *= loop_axis.extent;
  return count;
}

Expr flatten(const LoopAxes& loop_axes) {
  Expr position = int32(0);
  for (auto loop_axis = loop_axes.rbegin(); loop_axis != loop_axes.rend(); ++loop_axis)
    position = position * loop_axis->extent + ref(loop_axis->var);
  return position;
}

Bindings unflatten(const std::vector<graph::Axis>& axes, Expr position) {
  Exprs extents;
  for (auto axis = axes.rbegin(); axis != axes.rend(); ++axis) extents.push_back(axis->extent);
  const Exprs indices = unravel(std::move(position), extents);
  Bindings values;
  auto index = indices.rbegin();
  for (const graph::Axis& axis : axes) values[axis.var] = cast(axis.var->type, *index++);
  return values;
}

Bindings unflatten(const LoopAxes& loop_axes, Expr position) {
  std::vector<graph::Axis> axes;
  for (const LoopAxis& loop_axis : loop_axes) axes.push_back({loop_axis.var, int32(loop_axis.extent)});
  return unflatten(axes, std::move(position));
}

Counters::Counters(const Workload& workload, const Schedule& schedule, const Nest& nest)
    : guards(workload.phases.size()), values_(workload.phases.size()) {
  std::vector<graph::Axis> rests;
  Exprs values;
  const auto new_rest = [&](size_t axis, const Expr& extent) {
    return graph::Axis{make_var(workload.axes[axis].name + "_outer", extent->type), extent};
  };
  for (size_t axis = 0; axis < workload.axes.size(); ++axis)
    values.push_back(ref(rests.emplace_back(new_rest(axis, workload.axes[axis].symbolic_extent)).var));
  const auto replace = [&](const Bindings& bindings) {
    for (Expr& value : values) value = substitute(value, bindings);
    for (auto& phase : guards) {
      for (Guard& guard : phase) guard.condition = substitute(guard.condition, bindings);
    }
  };

  for (const Action& action : schedule) {
    if (action.is_about_operand() || action.kind == Action::Reorder) continue;
    const graph::Axis old = rests[action.subject];
    graph::Axis& rest = rests[action.subject];
    if (action.kind == Action::Fuse) {
      const graph::Axis& outer = rests[action.amount];
      rest = new_rest(action.subject, old.extent * outer.extent);
      replace(unflatten({old, outer}, ref(rest.var)));
      continue;
    }
    const Counter& factor = nest.factors[factors.size()];
    const Axis& axis = workload.axes[action.subject];
    factors.push_back({make_var(fmt::format("{}_{}", axis.name, name_of(action.kind))), action.amount});
    rest = new_rest(action.subject, rounded_up(old.extent, action.amount));
    const Expr first = ref(rest.var) * action.amount;
    const Expr step = ref(factors.back().var);
    Expr value = first + step;
    if (factor.has_tail) {
      Expr condition = less(value, old.extent);
      if (!factor.phase && action.kind == Action::Tile && as_int(old.extent).value_or(0) > action.amount) {
        value = binary(Op::Min, first, old.extent - action.amount) + step;
        condition = at_least(value, first);
      } else if (!factor.phase) {
        value = binary(Op::Min, value, old.extent - 1);
      }
      guards[axis.phase].push_back({condition, factor.axes});
    }
    replace({{old.var, value}});
  }

  for (const Counter& remainder : nest.remainders) {
    const graph::Axis& rest = remainders.emplace_back(rests[remainder.axis]);
    if (is_constant(rest.extent, 1)) replace({{rest.var, constant(rest.var->type, 0)}});
  }
  for (size_t i = 0; i < workload.axes.size(); ++i) {
    const Axis& axis = workload.axes[i];
    for (size_t phase = 0; phase < values_.size(); ++phase) {
      if (axis.is_spatial || axis.phase == phase) values_[phase][axis.var] = cast(axis.var->type, values[i]);
    }
  }
}

}  // namespace tir2cl::schedule
