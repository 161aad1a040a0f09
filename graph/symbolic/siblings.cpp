// Makes one reduction of several values out of reductions that read the same elements, as those of a variance do:
//
//   a = sum(k: n) of X[k]
//   b = sum(j: n) of X[j] * X[j]     =>     a, b = reduce(k: n) of X[k], X[k] * X[k]

#include "graph/symbolic/siblings.h"

#include <algorithm>

#include "ir/build.h"
#include "ir/walk.h"

namespace tir2cl::graph::symbolic {
namespace {

using ir::Expr;

// Every value is one more accumulator for each point of a tile.
constexpr size_t kMaxValues = 4;

bool uses_results(const Reduction& user, const Reduction& earlier) {
  return std::ranges::any_of(earlier.results, [&](const ir::Var& result) {
    const auto uses_result = [&](const Expr& expr) { return ir::uses(expr, result); };
    return uses_result(user.condition) || std::ranges::any_of(user.terms, uses_result);
  });
}

/// Adds `second`, which has one value, to `first` if they have one range and read some element at the same point.
bool join(Reduction& first, const Reduction& second) {
  if (second.terms.size() > 1 || first.terms.size() >= kMaxValues || separate_operators(first.reducer).empty() ||
      separate_operators(second.reducer).empty() ||
      !std::ranges::equal(first.axes, second.axes, ir::ExprEqual(), &Axis::extent, &Axis::extent)) {
    return false;
  }
  ir::Bindings renamed;
  for (size_t i = 0; i < first.axes.size(); ++i) renamed[second.axes[i].var] = ir::ref(first.axes[i].var);
  const Expr term = ir::substitute(second.terms[0], renamed);
  const auto is_shared_load = [&](const Expr& load) {
    return load->memory && ir::contains(first.terms[0], [&](const Expr& part) { return ir::equal(part, load); });
  };
  if (!ir::equal(first.condition, ir::substitute(second.condition, renamed)) || !ir::contains(term, is_shared_load))
    return false;
  first.terms.push_back(term);
  first.results.push_back(second.results[0]);
  first.reducer.left.push_back(second.reducer.left[0]);
  first.reducer.right.push_back(second.reducer.right[0]);
  first.reducer.combined.push_back(second.reducer.combined[0]);
  first.reducer.identities.push_back(second.reducer.identities[0]);
  return true;
}

}  // namespace

std::vector<ir::Op> separate_operators(const Reducer& reducer) {
  std::vector<ir::Op> operators;
  for (size_t i = 0; i < reducer.combined.size(); ++i) {
    const Expr& step = reducer.combined[i];
    if (!ir::identity_of(step->op, step->type.element()) ||
        std::minmax(step->args[0]->var, step->args[1]->var) != std::minmax(reducer.left[i], reducer.right[i])) {
      return {};
    }
    operators.push_back(step->op);
  }
  return operators;
}

Stage join_siblings(Stage stage) {
  std::vector<Reduction> joined;
  for (Reduction& reduction : stage.reductions) {
    if (joined.empty() || uses_results(reduction, joined.back()) || !join(joined.back(), reduction))
      joined.push_back(std::move(reduction));
  }
  stage.reductions = std::move(joined);
  return stage;
}

}  // namespace tir2cl::graph::symbolic
