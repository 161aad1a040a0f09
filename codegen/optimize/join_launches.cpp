// Joins the kernels that came from one launch of the text into one launch again. Raising gives a stage to each output
// that has extents of its own, such as the queries, keys and values of a rotary embedding, and a launch for each would
// cost more than their schedules gain. Each kernel gets a range of the joint launch's groups.
//
// Before:
//   with T.launch_thread("threadIdx.x", 48) as t:
//       Q[t] = A[t]
//   with T.launch_thread("threadIdx.x", 16) as t:
//       K[t] = A[t + 48]
// After:
//   with T.launch_thread("blockIdx.x", 2) as group:
//       item = T.launch_thread("threadIdx.x", 48)
//       if group >= 0 and group < 1 and ...:
//           Q[item % 48] = A[item % 48]
//       if group >= 1 and group < 2 and ...:
//           K[item % 16] = A[item % 16 + 48]

#include "codegen/launch.h"
#include "codegen/optimize/passes.h"
#include "ir/build.h"
#include "ir/indexing.h"
#include "ir/walk.h"

namespace tir2cl::codegen {
namespace {

using namespace ir;

/// A kernel of independent work-items that has no loop, and so takes little more time than its launch.
bool is_light(const Stmt& stmt) {
  const auto* kernel = stmt->as<Kernel>();
  if (kernel == nullptr || !can_regroup(*kernel) || !group_shape(*kernel) || touches(kernel->body, Scope::Texture))
    return false;
  bool has_loop = false;
  visit(kernel->body,
        [&](const Stmt& inner) { has_loop |= inner->as<For>() != nullptr && inner->as<For>()->kind == For::Serial; });
  return !has_loop;
}

bool may_join(const Block& run, const Stmt& next) {
  const Stmt& first = run[0];
  if (!is_light(first) || !is_light(next) || first->location.line != next->location.line ||
      first->as<Kernel>()->layer != next->as<Kernel>()->layer)
    return false;
  const Footprint earlier = footprint(run);
  const Footprint later = footprint({next});
  // Work on constants alone is done only once, so it must stay apart. A common input shows that neither is such work.
  const auto is_input = [&](const Memory& memory) {
    return earlier.read.contains(memory) && later.read.contains(memory) && !memory->is_constant &&
           memory->scope == Scope::Global;
  };
  return std::ranges::none_of(later.all, [&](const Memory& memory) { return earlier.written.contains(memory); }) &&
         std::ranges::none_of(later.written, [&](const Memory& memory) { return earlier.read.contains(memory); }) &&
         std::ranges::any_of(later.all, is_input);
}

/// Binds the work-item axes of a kernel, or else its group axes, to their indices at `position`. Gives the number
/// of points that those axes have.
Expr unflatten(const Kernel& kernel, bool are_items, const Expr& position, Bindings& values) {
  std::vector<Kernel::Axis> axes = kernel.axes;
  std::erase_if(axes, [&](const auto& axis) { return axis.tag.is_item != are_items; });
  std::ranges::sort(axes, std::greater(), [](const auto& axis) { return axis.tag.dimension; });
  Exprs extents;
  for (const auto& axis : axes) extents.push_back(cast_integer(kInt32, axis.extent));
  const Exprs indices = unravel(position, extents);
  Expr count = int32(1);
  for (size_t i = axes.size(); i-- > 0;) {
    values[axes[i].var] = cast(axes[i].var->type, indices[i]);
    count = count * binary(Op::Max, extents[i], 0);
  }
  return count;
}

/// A joint group holds as many whole groups of one kernel as fit.
Stmt join(const Block& run) {
  const Expr group = ir::ref(make_var("group"));
  const Expr item = ir::ref(make_var("item"));
  const auto size_of = [](const Stmt& launch) { return volume(*group_shape(*launch->as<Kernel>())); };
  const int64_t size = size_of(*std::ranges::max_element(run, {}, size_of));
  Block body;
  Expr groups = int32(0);
  for (const Stmt& launch : run) {
    const Kernel& kernel = *launch->as<Kernel>();
    const int64_t own_size = size_of(launch);
    const int64_t held = size / own_size;
    const Expr own_group = (group - groups) * held + floor_div(item, own_size);
    Bindings values;
    unflatten(kernel, true, floor_mod(item, own_size), values);
    const Expr own_groups = unflatten(kernel, false, own_group, values);
    const Expr end = groups + floor_div(own_groups + (held - 1), held);
    const Expr is_inside = both(less(item, held * own_size), less(own_group, own_groups));
    append(body,
           when(both(both(at_least(group, groups), less(group, end)), is_inside), substitute(kernel.body, values)));
    groups = end;
  }
  return make_stmt(Kernel{.axes = {{{false, 0}, group->var, groups}, {{true, 0}, item->var, int32(size)}},
                          .body = std::move(body),
                          .layer = run[0]->as<Kernel>()->layer},
                   run[0]->location);
}

Block join_in(const Block& block) {
  Block result;
  Block run;
  const auto finish_run = [&] {
    if (!run.empty()) result.push_back(run.size() == 1 ? run[0] : join(run));
    run.clear();
  };
  for (const Stmt& stmt : block) {
    if (!run.empty() && !may_join(run, stmt)) finish_run();
    run.push_back(stmt->as<Kernel>() != nullptr ? stmt : map_parts(stmt, nullptr, join_in));
  }
  finish_run();
  return result;
}

}  // namespace

Function join_launches(Function function) {
  function.body = join_in(function.body);
  return function;
}

}  // namespace tir2cl::codegen
