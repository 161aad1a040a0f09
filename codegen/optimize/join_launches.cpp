// Makes one launch again of the kernels that came from one. Raising gives a stage to each output that has extents of
// its own, such as the queries, keys and values of a rotary embedding, and a launch for each would cost more than their
// schedules gain. The groups of the joint launch are dealt out in ranges:
//
//   launch 6 groups: q[...] = ...            launch 8 groups:
//   launch 2 groups: k[...] = ...     =>         if group < 6: q[...] = ...
//                                                else: k[...] = ...

#include "codegen/launch.h"
#include "codegen/optimize/passes.h"
#include "ir/build.h"
#include "ir/walk.h"

namespace tir2cl::codegen {
namespace {

using namespace ir;

constexpr int64_t kGroupSize = 128;

/// A kernel of independent work-items that has no loop, and so takes little more time than its launch.
bool is_light(const Stmt& stmt) {
  const auto* kernel = stmt->as<Kernel>();
  if (kernel == nullptr || !can_regroup(*kernel) || touches(kernel->body, Scope::Texture)) return false;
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

Stmt join(const Block& run) {
  const Var group = make_var("group", kInt64);
  const Var item = make_var("item");
  Block body;
  Expr groups = constant(kInt64, 0);
  for (const Stmt& launch : run) {
    const Kernel& kernel = *launch->as<Kernel>();
    std::vector<Kernel::Axis> axes = kernel.axes;
    std::ranges::sort(axes, {}, [](const auto& axis) { return std::pair(!axis.tag.is_item, axis.tag.dimension); });
    const Expr position = (ref(group) - groups) * kGroupSize + ref(item);
    Bindings digits;
    Expr count = constant(kInt64, 1);
    Expr rest = position;
    for (const auto& axis : axes) {
      digits[axis.var] = cast(axis.var->type, &axis == &axes.back() ? rest : floor_mod(rest, axis.extent));
      rest = floor_div(rest, axis.extent);
      count = count * binary(Op::Max, axis.extent, 0);
    }
    append(body, when(both(at_least(ref(group), groups), less(position, count)), substitute(kernel.body, digits)));
    groups = groups + floor_div(count + (kGroupSize - 1), kGroupSize);
  }
  return make_stmt(Kernel{.axes = {{{false, 0}, group, groups}, {{true, 0}, item, int32(kGroupSize)}},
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
