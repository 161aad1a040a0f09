// Writes a stage as a kernel with no tiling, in which each work-item computes one point.
//
// Before:
//   stage B(i: 100):
//     total = sum(k: 8) of A[i, k]
//     B[i] = total
// After:
//   if blockIdx_x * 64 + threadIdx_x < 100:
//       i: T.int32 = blockIdx_x * 64 + threadIdx_x
//       partial[0] = T.float32(0.0)
//       for k in range(8):
//           term: T.float32 = A[i, k]
//           partial[0] = partial[0] + term
//       total: T.float32 = partial[0]
//       B[i] = total

#include "graph/plain.h"

#include "codegen/launch.h"
#include "graph/walk.h"
#include "ir/build.h"
#include "ir/indexing.h"

namespace tir2cl::graph {
namespace {

using ir::Block;
using ir::Expr;
using ir::Exprs;

constexpr int64_t kGroupSize = 64;

void append_reduction(const Reduction& reduction, ir::Location location, Block& out) {
  std::vector<ir::Memory> cells;
  Exprs partial;
  Exprs terms;
  Block step;
  for (size_t i = 0; i < reduction.terms.size(); ++i) {
    const auto& cell = cells.emplace_back(ir::make_memory("partial", reduction.terms[i]->type, ir::Scope::Local, 1));
    out.push_back(ir::make_stmt(ir::Alloc{cell}, location));
    out.push_back(ir::store(cell, ir::int32(0), reduction.reducer.identities[i], location));
    partial.push_back(ir::read(cell, ir::int32(0)));
    terms.push_back(ir::hold("term", reduction.terms[i], location, step));
  }
  // Every value of the step is computed before any is stored.
  Exprs next = combine(reduction.reducer, partial, terms);
  for (size_t i = 0; i < next.size() && next.size() > 1; ++i) next[i] = ir::hold("next", next[i], location, step);
  for (size_t i = 0; i < next.size(); ++i) step.push_back(ir::store(cells[i], ir::int32(0), next[i], location));

  Block nest = ir::when(reduction.condition, std::move(step));
  for (size_t i = reduction.axes.size(); i-- > 0;) {
    const auto& [var, extent] = reduction.axes[i];
    nest = {ir::make_stmt(ir::For{ir::For::Serial, var, ir::constant(var->type, 0), extent, nest}, location)};
  }
  ir::append(out, nest);
  for (size_t i = 0; i < partial.size(); ++i)
    out.push_back(ir::make_stmt(ir::Let{reduction.results[i], partial[i]}, location));
}

/// What one work-item does. All values are computed before the first store, since one may read what another replaces.
Block point_body(const Stage& stage, bool by_texel) {
  const ir::Location location = stage.location;
  const int lanes = by_texel ? stage.outputs[0].tensor->image.lanes : 1;
  const Expr lane = by_texel ? ir::ref(stage.axes.back().var) : ir::int32(0);
  Block body;
  Block compute;
  Block stores;
  for (const Reduction& reduction : stage.reductions) append_reduction(reduction, location, compute);
  for (const Output& output : stage.outputs) {
    Exprs indices = output.indices;
    Expr value = ir::guarded(output.condition, output.value);
    if (by_texel) {
      const ir::Memory texel = ir::make_memory("texel", value->type, ir::Scope::Local, lanes);
      body.push_back(ir::make_stmt(ir::Alloc{texel}, location));
      compute.push_back(ir::store(texel, lane, value, location));
      indices.back() = ir::dense(ir::int32(0), lanes);
      value = ir::read(texel, indices.back());
    } else {
      value = stage.outputs.size() > 1 ? ir::hold("value", value, location, compute) : output.value;
    }
    ir::append(stores, ir::when(output.condition, {ir::make_stmt(ir::Store{output.tensor, indices, value}, location)}));
  }
  if (by_texel) compute = {ir::loop(ir::For::Serial, stage.axes.back().var, lanes, compute, location)};
  ir::append(body, compute);
  ir::append(body, stores);
  return body;
}

/// Whether one work-item can compute whole texels: every output writes them, at a place that no reduction decides.
bool runs_by_texel(const Stage& stage) {
  return std::ranges::all_of(stage.outputs, [&](const Output& output) {
    const auto decides_place = [&](const ir::Var& result) {
      const auto uses_result = [&](const Expr& expr) { return ir::uses(expr, result); };
      return uses_result(output.condition) || std::ranges::any_of(output.indices, uses_result);
    };
    return writes_whole_texels(stage, output) &&
           std::ranges::none_of(stage.reductions, [&](const Reduction& reduction) {
             return std::ranges::any_of(reduction.results, decides_place);
           });
  });
}

}  // namespace

ir::Stmt plain_kernel(const Stage& stage) {
  const bool by_texel = runs_by_texel(stage);
  const size_t count = stage.axes.size() - (by_texel ? 1 : 0);
  Exprs extents;
  Expr points = ir::int32(1);
  for (size_t i = 0; i < count; ++i) {
    const Expr& extent = stage.axes[i].extent;
    extents.push_back(extent->var ? extent : ir::binary(ir::Op::Max, extent, 0));
    points = points * extents.back();
  }
  const codegen::Grid grid({points, ir::int32(1), ir::int32(1)}, {kGroupSize, 1, 1});
  Block body;
  const Exprs indices = ir::unravel(grid.position[0], extents);
  for (size_t i = count; i-- > 0;) {
    const ir::Var& var = stage.axes[i].var;
    body.push_back(ir::make_stmt(ir::Let{var, ir::cast(var->type, indices[i])}, stage.location));
  }
  ir::append(body, point_body(stage, by_texel));
  return ir::make_stmt(grid.kernel(std::move(body)), stage.location);
}

ir::Function plain_function(const Graph& graph) {
  return to_function(graph, [](const Stage& stage) { return Block{plain_kernel(stage)}; });
}

}  // namespace tir2cl::graph
