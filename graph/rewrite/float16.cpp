// Stores temporaries, and computes matrix products and convolutions, in half precision. Parameters keep their types. If
// the weights are constant, pack_constants.cpp later moves their cast into the set-up.
//
// Before:
//   temporary P: float32[4, 16] global
//   stage P(i: 64):
//     P_flat[i] = T.tanh(A_flat[i])
//   stage B(m: 4, n: 8):
//     total = sum(k: 16) of P[m, k] * W[k, n]
//     B[m, n] = total
// After:
//   temporary P: float16[4, 16] global
//   stage P(i: 64):
//     P_flat[i] = T.Cast("float16", T.tanh(A_flat[i]))
//   stage B(m: 4, n: 8):
//     total = sum(k: 16) of P[m, k] * T.Cast("float16", W[k, n])
//     B[m, n] = T.Cast("float32", total)

#include "graph/rewrite/float16.h"

#include <cmath>

#include "graph/dataflow.h"
#include "graph/walk.h"
#include "ir/build.h"
#include "ir/intrinsic.h"

namespace tir2cl::graph {
namespace {

using ir::Expr;
using ir::Op;

constexpr double kLargestHalf = 65504;

/// Whether an output may be the constant itself, or a sum with it, as a masked score is. A bound of a clamp is not.
bool has_large_constant(const Expr& value) {
  if (value->op == Op::Const) return std::isfinite(value->float_value) && std::abs(value->float_value) > kLargestHalf;
  return value->type.is_float() && value->op != Op::Load && value->op != Op::Min && value->op != Op::Max &&
         std::ranges::any_of(value->args, has_large_constant);
}

/// Whether the value is a sum that nothing has scaled, or the square of something, which a norm takes the mean of.
bool is_statistic(const Stage& stage, const Expr& value) {
  const auto is_square = [](const Expr& part) {
    return part->op == Op::Mul && part->type.is_float() && ir::equal(part->args[0], part->args[1]);
  };
  if (is_square(value)) return true;
  return std::ranges::any_of(stage.reductions, [&](const Reduction& reduction) {
    const auto is_broadcast = [&](const Axis& axis) { return !ir::uses(reduction.terms[0], axis.var); };
    if (std::ranges::any_of(stage.axes, is_broadcast) || is_product(reduction, stage)) return false;
    const std::optional<Op> op = operator_of(reduction.reducer);
    return op != Op::Max && op != Op::Min;
  });
}

/// Whether a softmax reads the temporary, taking both its maximum and its exponentials. A mask of -1e9, wherever it
/// came from, would become infinite in such scores, and a row that is masked throughout would then give NaN.
bool holds_scores(const ir::Memory& temporary, const Dataflow& flow) {
  const auto reads = [&](const Expr& expr) {
    return ir::contains(expr, [&](const Expr& part) { return part->memory == temporary; });
  };
  const auto is_exponential = [&](const Expr& part) {
    return part->op == Op::Call && part->intrinsic->name.starts_with("exp") && reads(part);
  };
  bool has_maximum = false, has_exponential = false;
  for (const size_t reader : flow.uses(temporary).readers) {
    const Stage& stage = *flow.stage(reader);
    for (const Reduction& reduction : stage.reductions)
      has_maximum |= operator_of(reduction.reducer) == Op::Max && reads(reduction.terms[0]);
    for_each_expr(stage, [&](const Expr& expr) { has_exponential |= ir::contains(expr, is_exponential); });
  }
  return has_maximum && has_exponential;
}

bool may_be_half(const ir::Memory& temporary, const Dataflow& flow) {
  if (temporary->type != ir::kFloat32 || !flow.is_replaceable(temporary) || flow.is_constant(temporary)) return false;
  if (holds_scores(temporary, flow)) return false;
  return std::ranges::all_of(flow.uses(temporary).writers, [&](size_t writer) {
    const Stage& stage = *flow.stage(writer);
    return std::ranges::none_of(stage.outputs, [&](const Output& output) {
      return output.tensor == temporary && (has_large_constant(output.value) || is_statistic(stage, output.value));
    });
  });
}

/// Undoes a cast from `float16`, and goes inside padding, so that a padded read keeps its form.
Expr to_half(const Expr& value) {
  if (value->op == Op::Cast && value->args[0]->type.is_half()) return value->args[0];
  if (value->op == Op::Const) return ir::float_constant(ir::kFloat16, value->float_value);
  if (value->op == Op::IfThenElse) return ir::guarded(value->args[0], to_half(value->args[1]), to_half(value->args[2]));
  return ir::cast(ir::kFloat16, value);
}

Stage narrowed(Stage stage, const std::unordered_map<ir::Memory, ir::Memory>& halves, bool multiplies) {
  stage = map_exprs(std::move(stage), [&](const Expr& expr) {
    return ir::rewrite(expr, [&](const Expr& part) {
      const auto half = halves.find(part->memory);
      if (half == halves.end()) return part;
      return ir::cast(ir::kFloat32, ir::load(half->second, part->args, ir::kFloat16, part->location));
    });
  });
  ir::Bindings results;
  for (Reduction& reduction : stage.reductions) {
    const Expr& term = reduction.terms[0];
    if (!multiplies || !is_product(reduction, stage) || term->type != ir::kFloat32 || term->op != Op::Mul) continue;
    reduction.terms[0] = to_half(reduction.terms[0]->args[0]) * to_half(reduction.terms[0]->args[1]);
    reduction.reducer = reducer_of(Op::Add, ir::kFloat16);
    const ir::Var wide = std::exchange(reduction.results[0], ir::make_var(reduction.results[0]->name, ir::kFloat16));
    results[wide] = ir::cast(ir::kFloat32, ir::ref(reduction.results[0]));
  }
  stage = map_exprs(std::move(stage), [&](const Expr& expr) { return ir::substitute(expr, results); });
  for (Output& output : stage.outputs) {
    if (const auto half = halves.find(output.tensor); half != halves.end())
      output = {half->second, output.indices, to_half(output.value), output.condition};
  }
  return stage;
}

}  // namespace

Graph with_float16(Graph graph) {
  const Dataflow flow(graph);
  Edit edit;
  std::unordered_map<ir::Memory, ir::Memory> halves;
  for (const ir::Memory& temporary : flow.temporaries()) {
    if (!may_be_half(temporary, flow)) continue;
    ir::MemoryNode half = *temporary;
    half.type = ir::kFloat16;
    halves[temporary] = std::make_shared<const ir::MemoryNode>(std::move(half));
    edit[*flow.uses(temporary).allocation] = {allocation_of(halves[temporary])};
  }
  for (size_t leaf = 0; leaf < flow.size(); ++leaf) {
    if (flow.stage(leaf) != nullptr) edit[leaf] = {narrowed(*flow.stage(leaf), halves, !flow.is_set_up(leaf))};
  }
  return graph::apply(std::move(graph), std::move(edit));
}

}  // namespace tir2cl::graph
