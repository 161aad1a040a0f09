// Makes long `float16` sums add in `float32`. A sum of halves stops growing once it is 2,048 times as large as its
// terms. TVM's schedules for a mean, a norm or a matrix-vector product escape that by sharing the sum among many
// work-items, but a new schedule may give it to one. Such kernels wait for memory, so the wider arithmetic costs them
// little.
//
// Before:
//   total = sum(k: ...) of A[k] * X[k]
//   B[0] = total
// After:
//   total = sum(k: ...) of T.Cast("float32", A[k]) * T.Cast("float32", X[k])
//   B[0] = T.Cast("float16", total)
//
// A matrix product is limited by its arithmetic, so it stays in halves if the original gave each of its sums to one
// accumulator. No schedule adds in a worse order than that.

#include "schedule/accuracy.h"

#include <set>

#include "graph/walk.h"
#include "ir/build.h"
#include "schedule/workload.h"

namespace tir2cl::schedule {
namespace {

using namespace ir;

constexpr int64_t kLongSum = 64;
/// A product waits for memory if no more outputs than this share one of its operands.
constexpr int64_t kFewSharers = 8;

bool is_long(const graph::Reduction& reduction) {
  int64_t terms = 1;
  for (const graph::Axis& axis : reduction.axes)
    terms = std::min(terms * std::min(as_int(axis.extent).value_or(INT32_MAX), kLongSum), kLongSum);
  return terms == kLongSum;
}

/// Whether every operand is shared by many outputs.
bool is_matrix_product(const Workload& workload, size_t phase) {
  const std::vector<Operand>& operands = workload.phases[phase].operands;
  AxisSet used = 0;
  for (const Operand& operand : operands) used |= operand.axes;
  return workload.phases[phase].sums_products && std::ranges::all_of(operands, [&](const Operand& operand) {
           int64_t sharers = 1;
           for (size_t axis = 0; axis < workload.stage.axes.size() && sharers <= kFewSharers; ++axis)
             sharers *= (used & ~operand.axes & only(axis)) != 0 ? workload.axes[axis].extent : 1;
           return sharers > kFewSharers;
         });
}

/// Whether the kernel adds partial sums of halves together, from several work-items, lanes or loops.
bool adds_partial_sums(const Block& body) {
  bool found = false;
  // The memories that hold sums, or copies of those.
  std::unordered_set<Memory> sums;
  const std::function<void(const Expr&, std::vector<Memory>&)> find_addends = [&](const Expr& value, auto& addends) {
    if (value->op == Op::Load) addends.push_back(value->memory);
    if (value->op != Op::Add && value->op != Op::Lane) return;
    for (const Expr& arg : value->args) find_addends(arg, addends);
  };
  visit(body, [&](const Stmt& stmt) {
    if (const auto* all = stmt->as<AllReduce>()) found |= all->values[0]->type.is_half();
    const auto* store = stmt->as<Store>();
    if (store == nullptr || !store->value->type.is_half()) return;
    std::vector<Memory> addends;
    find_addends(store->value, addends);
    if (store->value->op == Op::Add && std::ranges::count(addends, store->memory) > 0) sums.insert(store->memory);
    const auto partial_sums = std::ranges::count_if(addends, [&](const Memory& each) { return sums.contains(each); });
    if (partial_sums > 0) sums.insert(store->memory);
    found |= partial_sums > 1;
  });
  return found;
}

/// A `float16` value as a `float32` one. A product, and the decoding of a quantised number, are done in the wider type.
/// Any other arithmetic stays as it is, since it may rely on its rounding.
Expr widened(const Expr& value) {
  const auto is_from_integer = [](const Expr& each) {
    return each->op == Op::Cast && each->args[0]->type.is_integer();
  };
  if (value->op == Op::Const) return float_constant(kFloat32, value->float_value);
  if (is_from_integer(value)) return cast(kFloat32, value->args[0]);
  const bool is_offset = (value->op == Op::Add || value->op == Op::Sub) && is_from_integer(value->args[0]);
  if (value->op != Op::Mul && !is_offset) return cast(kFloat32, value);
  return make(value->op, {widened(value->args[0]), widened(value->args[1])}, value->location);
}

/// A `float32` product whose factors of halves are `widened`.
Expr with_wide_factors(const Expr& term) {
  if (term->op == Op::Mul) return map_args(term, with_wide_factors);
  return term->op == Op::Cast && term->args[0]->type.is_half() ? widened(term->args[0]) : term;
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

/// Widens the long reductions for whose position `is_wanted` holds.
void widen(graph::Stage& stage, const std::function<bool(size_t)>& is_wanted) {
  Bindings results;
  for (size_t i = 0; i < stage.reductions.size(); ++i) {
    graph::Reduction& reduction = stage.reductions[i];
    if (!is_long(reduction) || !is_wanted(i)) continue;
    for (size_t value = 0; value < reduction.terms.size(); ++value) widen(reduction, value, results);
    if (graph::operator_of(reduction.reducer) == Op::Add && reduction.terms[0]->type == kFloat32)
      reduction.terms[0] = with_wide_factors(reduction.terms[0]);
  }
  if (!results.empty()) stage = graph::map_exprs(stage, [&](const Expr& expr) { return substitute(expr, results); });
}

}  // namespace

void widen_shared_sums(graph::Nodes& nodes, const Function& original) {
  std::set<std::pair<uint32_t, uint32_t>> places;
  visit(original.body, [&](const Stmt& stmt) {
    const auto* kernel = stmt->as<Kernel>();
    if (kernel != nullptr && adds_partial_sums(kernel->body))
      places.emplace(stmt->location.line, stmt->location.column);
  });
  graph::for_each_leaf(nodes, [&](graph::Node& node) {
    auto* stage = std::get_if<graph::Stage>(&node);
    if (stage != nullptr && places.contains({stage->location.line, stage->location.column}))
      widen(*stage, [](size_t) { return true; });
  });
}

void widen_half_sums(graph::Nodes& nodes, const Sizes& sizes) {
  graph::for_each_leaf(nodes, [&](graph::Node& node) {
    auto* stage = std::get_if<graph::Stage>(&node);
    if (stage == nullptr || stage->reductions.empty()) return;
    const std::optional<Workload> workload = analyse(*stage, sizes.with(stage->typical_sizes));
    widen(*stage, [&](size_t i) { return !workload || !is_matrix_product(*workload, i); });
  });
}

void widen_longest_sums(graph::Nodes& nodes) {
  constexpr int64_t kMostCounted = 2048;
  graph::for_each_leaf(nodes, [&](graph::Node& node) {
    auto* stage = std::get_if<graph::Stage>(&node);
    if (stage == nullptr) return;
    widen(*stage, [&](size_t i) {
      return as_int(graph::point_count(stage->reductions[i].axes)).value_or(INT64_MAX) > kMostCounted;
    });
  });
}

}  // namespace tir2cl::schedule
