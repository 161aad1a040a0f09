// Raising needs every loop to have an extent that is the same for all work-items. A loop whose extent depends on outer
// variables gets an upper bound of that extent, and a guard. With `i` below 8, `for j in range(i + 1)` is read as `for
// j in range(8): if j <= i`.

#include "graph/raise/loop_bounds.h"

#include <algorithm>

namespace tir2cl::graph::symbolic {
namespace {

using ir::Op;
using Node = FormulaNode;

constexpr const char* kOpenBounds = "a loop's bounds depend on data";

/// A uniform bound on an index.
Index uniform_ceiling(const Index& index) {
  Index ceiling = index.constant;
  if (const ir::Wide high = Prover().range(index).high; std::max(high, -high) <= INT32_MAX && !index.is_uniform())
    return static_cast<int64_t>(high);
  for (const auto& [atom, factor] : index.terms) {
    const ir::Wide end = factor > 0 ? atom->range.high : atom->range.low;
    if (atom->counter_mask == 0) {
      ceiling.add(Index::of(atom), factor);
    } else if (atom->kind == AtomNode::Counter) {
      ceiling.add(extent_of(atom) - 1, std::max<int64_t>(factor, 0));
    } else if (std::max(end, -end) <= INT32_MAX) {
      ceiling.add(static_cast<int64_t>(end), factor);
    } else {
      throw Refusal{"a loop's extent has no bound that the host knows"};
    }
  }
  return ceiling;
}

}  // namespace

std::vector<LoopBounds::Case> LoopBounds::cases_of(const Formula& extent) {
  if (extent->kind == Node::Number) return {{truth(true), extent->index}};
  const Formulas& args = extent->args;
  std::vector<Case> cases;
  if ((extent->is(Op::Select) || extent->is(Op::IfThenElse)) && args[0]->is_arithmetic_condition) {
    for (const auto& [condition, value] : cases_of(args[1])) cases.push_back({all_of({args[0], condition}), value});
    for (const auto& [condition, value] : cases_of(args[2]))
      cases.push_back({all_of({negate(args[0]), condition}), value});
    return cases;
  }
  if ((!extent->is(Op::Add) && !extent->is(Op::Sub)) || args[1]->kind != Node::Number) throw Refusal{kOpenBounds};
  cases = cases_of(args[0]);
  for (Case& one : cases) {
    one.value.add(args[1]->index, extent->is(Op::Add) ? 1 : -1);
    if (!rough_range(one.value).fits(extent->type)) throw Refusal{kOpenBounds};
  }
  return cases;
}

LoopBounds::LoopBounds(const Formula& first, const Formula& extent, const Context& context)
    : first_(first->index), extents_(cases_of(extent)) {
  if (first->kind != Node::Number) throw Refusal{kOpenBounds};
  ceiling_ = uniform_ceiling(extents_[0].value);
  for (const Case& one : extents_) {
    if (!context.prover().range(first_ + one.value - 1).fits(first->type)) throw Refusal{"a loop's variable may wrap"};
    ceiling_ = -minimum(-ceiling_, -uniform_ceiling(one.value));
  }
}

Formula LoopBounds::reaches(const Index& iteration) const {
  Formulas ways;
  for (const auto& [condition, extent] : extents_)
    ways.push_back(all_of({condition, is_nonnegative(extent - 1 - iteration)}));
  return any_of(ways);
}

}  // namespace tir2cl::graph::symbolic
