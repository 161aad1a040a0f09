// A sum of halves stops growing once it is 2,048 times its terms. TVM's schedules for a mean, a norm or a matrix-vector
// product escape that by sharing the sum among many work-items, and a new schedule may give it to one. Such kernels
// wait for memory, so they can afford to add in `float32`:
//
//   total = sum(k: 4096) of x[k]    =>    total = sum(k: 4096) of float32(x[k]), used as float16(total)
//
// A matrix product is limited by its arithmetic, and TVM gives each of its sums to one work-item too.

#include "schedule/accuracy.h"

#include "graph/walk.h"
#include "ir/build.h"
#include "schedule/workload.h"

namespace tir2cl::schedule {
namespace {

using namespace ir;

constexpr int64_t kLongSum = 64;

bool is_long(const graph::Reduction& reduction) {
  int64_t terms = 1;
  for (const graph::Axis& axis : reduction.axes)
    terms = std::min(terms * std::min(as_int(axis.extent).value_or(INT32_MAX), kLongSum), kLongSum);
  return terms == kLongSum;
}

/// Whether every operand is shared by several outputs.
bool is_matrix_product(const Workload& workload, size_t phase) {
  AxisSet used = 0;
  for (const Operand& operand : workload.phases[phase].operands) used |= operand.axes;
  const AxisSet spatial = used & static_cast<AxisSet>((uint64_t{1} << workload.stage.axes.size()) - 1);
  return workload.phases[phase].sums_products &&
         std::ranges::none_of(workload.phases[phase].operands,
                              [&](const Operand& operand) { return (operand.axes & spatial) == spatial; });
}

/// Widens one of the reducer's values if it is a sum of halves on which no other value depends.
void widen(graph::Reduction& reduction, size_t value, Bindings& results) {
  graph::Reducer& reducer = reduction.reducer;
  const Expr& step = reducer.combined[value];
  const auto uses_value = [&](const Expr& other) {
    return uses(other, reducer.left[value]) || uses(other, reducer.right[value]);
  };
  if (!step->type.is_half() || !equal(step, ref(reducer.left[value]) + ref(reducer.right[value])) ||
      std::ranges::count_if(reducer.combined, uses_value) > 1)
    return;
  const graph::Reducer wide = graph::reducer_of(Op::Add, kFloat32);
  reducer.left[value] = wide.left[0];
  reducer.right[value] = wide.right[0];
  reducer.combined[value] = wide.combined[0];
  reducer.identities[value] = wide.identities[0];
  reduction.terms[value] = cast(kFloat32, reduction.terms[value]);
  const Var narrow = std::exchange(reduction.results[value], make_var(reduction.results[value]->name, kFloat32));
  results[narrow] = cast(kFloat16, ref(reduction.results[value]));
}

}  // namespace

void widen_half_sums(graph::Nodes& nodes, const Sizes& sizes) {
  graph::for_each_leaf(nodes, [&](graph::Node& node) {
    auto* stage = std::get_if<graph::Stage>(&node);
    if (stage == nullptr) return;
    const std::optional<Workload> workload = analyse(*stage, sizes);
    Bindings results;
    for (size_t i = 0; i < stage->reductions.size(); ++i) {
      graph::Reduction& reduction = stage->reductions[i];
      if (!is_long(reduction) || (workload && is_matrix_product(*workload, i))) continue;
      for (size_t value = 0; value < reduction.terms.size(); ++value) widen(reduction, value, results);
    }
    if (!results.empty())
      *stage = graph::map_exprs(*stage, [&](const Expr& expr) { return substitute(expr, results); });
  });
}

}  // namespace tir2cl::schedule
