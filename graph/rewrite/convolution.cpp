// Recognises a convolution by its form alone. In
//
//   sum(k, ry, rx) of if_then_else(y + ry >= 1 and ..., A[k, y + ry - 1, x + rx - 1], 0) * W[c, k, ry, rx]
//
// putting `y - ry` for `y` takes `ry` out of the first factor, so those two axes are a window.

#include "graph/rewrite/convolution.h"

#include "graph/walk.h"
#include "ir/analysis/simplify.h"
#include "ir/build.h"

namespace tir2cl::graph {
namespace {

using ir::Expr;

/// Takes the window's taps out of `image`, if they come only as a sum with its outputs.
bool slide(Expr& image, const Window& window) {
  const auto& [outputs, taps] = window;
  if (!ir::as_int(outputs.extent) || !ir::as_int(taps.extent) || outputs.var->type != ir::kInt32 ||
      taps.var->type != ir::kInt32 || !ir::uses(image, outputs.var) || !ir::uses(image, taps.var))
    return false;
  ir::Simplifier facts;
  // The other axes need ranges too, or their sums might seem to wrap.
  ir::visit(image, [&](const Expr& part) {
    if (part->var && part->type == ir::kInt32) facts.declare(part->var, {});
  });
  facts.declare(outputs.var, {0, outputs.extent->int_value + taps.extent->int_value - 2});
  facts.declare(taps.var, {0, taps.extent->int_value - 1});
  const Expr slid = facts.simplify(ir::substitute(image, {{outputs.var, ir::ref(outputs.var) - ir::ref(taps.var)}}));
  if (ir::uses(slid, taps.var)) return false;
  image = ir::substitute(image, {{taps.var, ir::int32(0)}});
  return true;
}

}  // namespace

std::optional<size_t> filter_of(const Stage& stage, const Dataflow& flow) {
  if (stage.reductions.size() != 1) return std::nullopt;
  const Reduction& sum = stage.reductions[0];
  const Expr& term = sum.terms[0];
  if (!is_product(sum, stage) || !ir::is_constant(sum.condition, 1) || term->op != ir::Op::Mul ||
      !term->type.is_float())
    return std::nullopt;
  const auto varies = [&](const Expr& part) {
    return (part->memory && !flow.is_constant(part->memory)) || (part->var && !binds(stage, part->var));
  };
  for (const size_t which : {1, 0}) {
    if (!ir::contains(term->args[which], varies)) return which;
  }
  return std::nullopt;
}

std::optional<Convolution> as_convolution(const Stage& stage, const Dataflow& flow) {
  const std::optional<size_t> which = filter_of(stage, flow);
  if (!which) return std::nullopt;
  const Reduction& sum = stage.reductions[0];
  Expr image = sum.terms[0]->args[1 - *which];
  const Expr& filter = sum.terms[0]->args[*which];
  std::vector<Axis> channels = sum.axes;
  std::vector<Window> windows;
  for (size_t i = stage.axes.size(); i-- > 0 && windows.size() < 2;) {
    if (ir::uses(filter, stage.axes[i].var)) continue;
    const auto taps = std::ranges::find_if(channels, [&](const Axis& axis) {
      return slide(image, {stage.axes[i], axis});
    });
    if (taps == channels.end()) continue;
    windows.push_back({stage.axes[i], *taps});
    channels.erase(taps);
  }
  if (windows.size() < 2) return std::nullopt;
  return Convolution{image, filter, windows[1], windows[0], channels};
}

}  // namespace tir2cl::graph
