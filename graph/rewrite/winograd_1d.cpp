// Rewrites a convolution by Winograd's algorithm along one axis of the image. Along the other axis, the window stays a
// direct sum. For 3 by 3 weights that saves half of the multiplications, where winograd.cpp saves three quarters. But a
// tile has only six points, so one work-item can keep all of their sums and transform them back. A call therefore has
// one launch and no temporaries, and no transformed tile goes through global memory.
//
// Before:
//   stage B(b: 8, m: 4, n: 4):
//     total = sum(k: 16, rm: 3, rn: 3) of A[k, m + rm, n + rn] * W[b, k, rm, rn]
// After:
//   stage B_filter(point: 6, k: 16, rm: 3, b: 8):
//     t = sum(rn: 3) of filter_points[point * 3 + rn] * W[b, k, rm, rn]
//     ...
//   stage B(b: 8, m: 4, tiles: 1):
//     t, t_1, t_2, t_3, t_4, t_5 = reduce(k: 16, rm: 3) of
//         (A[...] * T.float32(1.265625) + A[...] * T.float32(-2.8125) + A[...]) * B_filter[0, (k * 3 + rm) * 8 + b],
//         ...
//     B[b, m, tiles * 4] = t + t_1 + t_2 + t_3 + t_4
//     ...

#include "graph/rewrite/winograd_1d.h"

#include "graph/rewrite/transforms.h"
#include "graph/walk.h"
#include "ir/build.h"
#include "ir/fold.h"

namespace tir2cl::graph {
namespace {

using ir::Expr;
using ir::Exprs;
using ir::int32;
using ir::ref;

/// Tiles of 4 would save only a third of the multiplications.
constexpr int64_t kPoints = 6;

class Builder {
 public:
  Builder(const Stage& stage, const Convolution& convolution, const Window& transformed, const Window& direct)
      : stage_(stage),
        filter_(convolution.filter),
        image_(
            ir::substitute(convolution.image, {{direct.outputs.var, ref(direct.outputs.var) + ref(direct.taps.var)}})),
        direction_(transformed, kPoints, "tiles"),
        steps_(stage.reductions[0].axes) {
    std::erase_if(steps_, [&](const Axis& axis) { return axis.var == transformed.taps.var; });
    filter_axes_ = joined(steps_, stage.axes);
    std::erase_if(filter_axes_, [&](const Axis& axis) { return !ir::uses(filter_, axis.var); });
  }

  std::optional<Nodes> run() {
    weights_ = make_tile_buffer(stage_, "_filter", image_->type, kPoints, filter_axes_);
    if (!weights_) return std::nullopt;
    Nodes nodes{allocation_of(weights_)};
    const Stage filter = transform_filter(nodes);
    nodes.insert(nodes.end(), {filter, convolve()});
    return nodes;
  }

 private:
  Stage transform_filter(Nodes& allocations) const {
    const Axis point = new_axis("point", kPoints);
    const Axis& taps = direction_.window.taps;
    const Expr factor = read_new_table("filter_points", direction_.matrices.filter, ref(point.var), ref(taps.var),
                                       stage_.location, allocations);
    const Expr divisor = read_new_table("divisors", {direction_.matrices.divisors}, int32(0), ref(point.var),
                                        stage_.location, allocations);
    const Reduction sum = sums_of({taps}, {factor * ir::cast(ir::kFloat32, filter_)});
    const Expr value = ir::cast(weights_->type, ir::make(ir::Op::Div, {ref(sum.results[0]), divisor}));
    return new_stage(stage_, weights_->name, joined({point}, filter_axes_), sum,
                     {{weights_, {ref(point.var), position_in(filter_axes_)}, value}});
  }

  /// A sum for each point of a tile, of the transformed samples times the transformed weights.
  Reduction multiply() const {
    Exprs samples, terms;
    for (int64_t point = 0; point < kPoints; ++point) {
      const Expr position = direction_.start() + point;
      const Expr sample = ir::substitute(image_, {{direction_.window.outputs.var, position}});
      samples.push_back(ir::cast(ir::kFloat32, zero_unless(direction_.has_sample(position), sample)));
    }
    for (int64_t point = 0; point < kPoints; ++point) {
      terms.push_back(ir::cast(weights_->type, weighted_sum(direction_.matrices.input[point], samples)) *
                      ir::load(weights_, {int32(point), position_in(filter_axes_)}, weights_->type));
    }
    return sums_of(steps_, terms);
  }

  Stage convolve() const {
    const Reduction sums = multiply();
    const ir::Var& total = stage_.reductions[0].results[0];
    const ir::Var& along = direction_.window.outputs.var;
    std::vector<Output> outputs;
    for (int64_t i = 0; i < direction_.step; ++i) {
      const Expr position = direction_.start() + i;
      const Expr value = ir::cast(total->type, weighted_sum(direction_.matrices.output[i], results_of(sums)));
      append_outputs(stage_, {{along, position}, {total, value}}, direction_.has_output(position), outputs);
    }
    std::vector<Axis> axes = stage_.axes;
    *std::ranges::find(axes, along, &Axis::var) = direction_.tiles;
    return new_stage(stage_, stage_.name, axes, sums, outputs);
  }

  const Stage& stage_;
  const Expr filter_;
  /// A sample of the image, at the position that the outputs of the transformed window stand for.
  const Expr image_;
  const Direction direction_;
  /// The axes of the new sums.
  std::vector<Axis> steps_;
  /// The axes of the transformed weights, for one point of a tile.
  std::vector<Axis> filter_axes_;
  ir::Memory weights_;
};

}  // namespace

std::optional<Nodes> winograd_1d(const Stage& stage, Along along, const Dataflow& flow) {
  const std::optional<Convolution> sum = as_convolution(stage, flow);
  if (!sum) return std::nullopt;
  const Window& transformed = along == Along::Rows ? sum->rows : sum->columns;
  if (!can_transform(*sum, transformed, kPoints)) return std::nullopt;
  return Builder(stage, *sum, transformed, along == Along::Rows ? sum->columns : sum->rows).run();
}

}  // namespace tir2cl::graph
