// Unrolls a short reduction, such as that of a pool or of a depthwise convolution. Its result is then an ordinary
// expression, which can be inlined into another reduction.
//
// Before:
//   total = sum(ri: 3) of A[i + ri] * W[ri]
//   B[i] = total
// After:
//   B[i] = A[i + 0] * W[0] + A[i + 1] * W[1] + A[i + 2] * W[2]

#include "graph/rewrite/unroll.h"

#include "graph/walk.h"
#include "ir/build.h"

namespace tir2cl::graph {

std::optional<Stage> unroll_reductions(Stage stage) {
  if (stage.reductions.size() != 1) return std::nullopt;
  const Reduction reduction = std::move(stage.reductions[0]);
  stage.reductions.clear();
  const std::optional<ir::Op> op = operator_of(reduction.reducer);
  const auto is_short = [](const Axis& axis) {
    return ir::as_int(axis.extent).value_or(INT32_MAX) <= kMaxUnrolledTerms;
  };
  const int64_t terms = ir::as_int(point_count(reduction.axes)).value_or(0);
  if (!op || !std::ranges::all_of(reduction.axes, is_short) || terms < 1 || terms > kMaxUnrolledTerms)
    return std::nullopt;
  const ir::Expr term = ir::guarded(reduction.condition, reduction.terms[0], reduction.reducer.identities[0]);
  ir::Expr result;
  for (int64_t step = 0; step < terms; ++step) {
    ir::Bindings point;
    int64_t rest = step;
    for (size_t i = reduction.axes.size(); i-- > 0;) {
      const auto& [var, extent] = reduction.axes[i];
      point[var] = ir::constant(var->type, rest % extent->int_value);
      rest /= extent->int_value;
    }
    result = result ? ir::make(*op, {result, ir::substitute(term, point)}) : ir::substitute(term, point);
  }
  return map_exprs(std::move(stage), [&](const ir::Expr& expr) {
    return ir::substitute(expr, {{reduction.results[0], result}});
  });
}

}  // namespace tir2cl::graph
