// Rewrites a convolution by Winograd's algorithm. With the matrices of toom_cook.h, a tile `d` of the image and a
// window `g` of weights give a tile of outputs as A (sum over the channels of (G g G') .* (B d B')) A'. For 3 by 3
// weights and tiles of 6 by 6, that takes 36 multiplications for 16 outputs, where the direct sum takes 144.
//
// The four new stages transform the weights, transform the image, multiply, and transform back. Here tiles are 4 by 4.
//
// Before:
//   stage B(b: 8, m: 4, n: 4):
//     total = sum(k: 16, rm: 3, rn: 3) of A[k, m + rm, n + rn] * W[b, k, rm, rn]
// After:
//   stage B_filter(u: 4, v: 4, k: 16, b: 8):
//     t = sum(rm: 3, rn: 3) of filter_rows[u * 3 + rm] * filter_columns[v * 3 + rn] * W[b, k, rm, rn]
//     ...
//   stage B_tiles(k: 16, ty: 2, u: 4, tx: 2):
//     t, t_1, t_2, t_3 = reduce(r: 4) of input_rows[u * 4 + r] * A[k, ty * 2 + r + 0, tx * 2 + 0], ...
//     B_tiles[u * 4 + 1, (k * 2 + ty) * 2 + tx] = t_1 + t_2
//     ...
//   stage B_products(b: 16, m: 8, n: 4):
//     total = sum(k: 16) of B_tiles[b, k * 4 + n] * B_filter[b, k * 8 + m]
//     ...
//   stage B(b: 8, ty: 2, row: 2, tx: 2):
//     t, t_4, t_5, t_6 = reduce(u: 4) of output_rows[row * 4 + u] * B_products[u * 4, (b * 2 + ty) * 2 + tx], ...
//     B[b, ty * 2 + row, tx * 2] = t + t_4 + t_5
//
// Along the columns a transform is unrolled. Along the rows it is a reduction, so that a schedule may give a work-item
// a whole tile, or only one row of it. The transforms compute in `float32`, whatever is stored.

#include "graph/rewrite/winograd.h"

#include <cmath>

#include "graph/rewrite/transforms.h"
#include "graph/walk.h"
#include "ir/analysis/simplify.h"
#include "ir/build.h"
#include "ir/fold.h"

namespace tir2cl::graph {
namespace {

using ir::Expr;
using ir::Exprs;
using ir::int32;
using ir::ref;

/// How far a step along the axis moves the first read of `image`. It is more for a row of a texture than for a column.
double stride_in(const Expr& image, const Axis& axis) {
  double stride = HUGE_VAL;
  ir::contains(image, [&](const Expr& part) {
    if (!part->memory) return false;
    const ir::Image& size = part->memory->image;
    const Exprs& at = part->args;
    const Expr position = part->memory->scope == ir::Scope::Texture
                              ? ((at[2] * size.height + at[1]) * size.width + at[0]) * size.lanes + at[3]
                              : flat_index(part->memory, at);
    ir::Simplifier facts;
    ir::visit(position, [&](const Expr& each) {
      if (each->var) facts.declare(each->var, {0, 1});
    });
    const ir::Wide factor = facts.sum_of(position).factor_of(ref(axis.var));
    if (factor != 0) stride = std::abs(static_cast<double>(factor));
    return true;
  });
  return stride;
}

/// A temporary that holds a transformed tile for each point of some axes.
struct Tiles {
  ir::Memory tensor;
  /// The element for one point of the tile.
  std::function<Exprs(const Expr&)> at;

  Expr read(const Expr& point) const { return ir::load(tensor, at(point), tensor->type); }
};

class Builder {
 public:
  Builder(const Stage& stage, Convolution convolution, const WinogradOptions& options)
      : stage_(stage),
        sum_(std::move(convolution)),
        options_(options),
        rows_(sum_.rows, options.points, "ty"),
        columns_(sum_.columns, options.points, "tx") {}

  std::optional<Winograd> run(const Dataflow& flow) {
    std::vector<Axis> image_axes = joined(stage_.axes, sum_.channels);
    std::erase_if(image_axes, [&](const Axis& axis) { return !ir::uses(sum_.image, axis.var); });
    std::ranges::stable_sort(image_axes, std::greater(), [&](const Axis& axis) { return stride_in(sum_.image, axis); });
    image_axes = in_tiles(image_axes);
    std::vector<Axis> filter_axes = joined(sum_.channels, stage_.axes);
    std::erase_if(filter_axes, [&](const Axis& axis) { return !ir::uses(sum_.filter, axis.var); });
    const std::vector<Axis> output_axes = in_tiles(stage_.axes);

    const std::optional<Tiles> weights = make_tiles("_filter", filter_axes, false);
    const std::optional<Tiles> image = make_tiles("_tiles", image_axes, options_.max_image.has_value());
    const std::optional<Tiles> products = make_tiles("_products", output_axes, options_.max_image.has_value());
    if (!weights || !image || !products) return std::nullopt;
    result_.filter = transform_filter(filter_axes, *weights);
    result_.input = transform_image(image_axes, *image);
    result_.output = transform_back(output_axes, *products);
    const std::optional<Nodes> product = normalized(multiply(output_axes, *image, *weights, *products), flow);
    if (!product || product->size() != 1) return std::nullopt;
    result_.product = std::get<Stage>(product->front());
    return std::move(result_);
  }

 private:
  std::vector<Axis> in_tiles(std::vector<Axis> axes) const {
    for (Axis& axis : axes) {
      if (axis.var == sum_.rows.outputs.var) axis = rows_.tiles;
      if (axis.var == sum_.columns.outputs.var) axis = columns_.tiles;
    }
    return axes;
  }

  bool counts_tiles(const Axis& axis) const { return axis.var == rows_.tiles.var || axis.var == columns_.tiles.var; }

  std::optional<Tiles> make_tiles(const std::string& suffix, const std::vector<Axis>& axes, bool is_texture) {
    const Expr points = int32(options_.points * options_.points);
    Tiles tiles{make_tile_buffer(stage_, suffix, sum_.image->type, points->int_value, axes), [=](const Expr& point) {
                  return Exprs{point, position_in(axes)};
                }};
    if (!tiles.tensor) return std::nullopt;
    if (is_texture) {
      if (!ir::is_constant(axes.back().extent, kTexelLanes)) return std::nullopt;
      // A row of the texture holds all the tiles that fit, so that the product can take them as one axis.
      std::vector<Axis> down(axes.begin(), axes.end() - 1), across;
      while (!down.empty() && counts_tiles(down.back()) &&
             (point_count(across) * down.back().extent)->int_value <= (*options_.max_image)[0]) {
        across.insert(across.begin(), down.back());
        down.pop_back();
      }
      tiles.tensor = make_texture(*tiles.tensor, point_count(across), points * point_count(down), *options_.max_image);
      if (!tiles.tensor || across.empty()) return std::nullopt;
      tiles.at = [=](const Expr& point) {
        return Exprs{position_in(across), point * point_count(down) + position_in(down), int32(0),
                     ref(axes.back().var)};
      };
    }
    result_.allocations.push_back(allocation_of(tiles.tensor));
    return tiles;
  }

  Expr table(const char* name, const ToomCook::Matrix& matrix, const Expr& row, const Expr& column) {
    return read_new_table(name, matrix, row, column, stage_.location, result_.allocations);
  }

  Stage transform_filter(const std::vector<Axis>& axes, const Tiles& weights) {
    const Axis u = new_axis("u", options_.points);
    const Axis v = new_axis("v", options_.points);
    const Reduction sum =
        sums_of({sum_.rows.taps, sum_.columns.taps},
                {table("filter_rows", rows_.matrices.filter, ref(u.var), ref(sum_.rows.taps.var)) *
                 table("filter_columns", columns_.matrices.filter, ref(v.var), ref(sum_.columns.taps.var)) *
                 ir::cast(ir::kFloat32, sum_.filter)});
    // A quotient is not exact as a float, so the divisors cannot be a part of the matrices.
    const Expr divisor = table("row_divisors", {rows_.matrices.divisors}, int32(0), ref(u.var)) *
                         table("column_divisors", {columns_.matrices.divisors}, int32(0), ref(v.var));
    const Expr value = ir::cast(weights.tensor->type, ir::make(ir::Op::Div, {ref(sum.results[0]), divisor}));
    return new_stage(stage_, weights.tensor->name, joined({u, v}, axes), sum,
                     {{weights.tensor, weights.at(position_in({u, v})), value}});
  }

  /// `axis` goes just after the rows of tiles.
  std::vector<Axis> with_row_axis(std::vector<Axis> axes, const Axis& axis) const {
    axes.insert(std::ranges::find(axes, rows_.tiles.var, &Axis::var) + 1, axis);
    return axes;
  }

  Stage transform_image(const std::vector<Axis>& axes, const Tiles& image) {
    const Axis u = new_axis("u", options_.points);
    const Axis r = new_axis("r", options_.points);
    const Expr factor = table("input_rows", rows_.matrices.input, ref(u.var), ref(r.var));
    const Expr y = rows_.start() + ref(r.var);
    Exprs terms;
    for (int64_t column = 0; column < options_.points; ++column) {
      const Expr x = columns_.start() + column;
      const Expr sample = ir::substitute(sum_.image, {{sum_.rows.outputs.var, y}, {sum_.columns.outputs.var, x}});
      const Expr exists = ir::both(rows_.has_sample(y), columns_.has_sample(x));
      terms.push_back(factor * ir::cast(ir::kFloat32, zero_unless(exists, sample)));
    }
    const Reduction sums = sums_of({r}, terms);
    std::vector<Output> outputs;
    outputs.reserve(options_.points);
    for (int64_t v = 0; v < options_.points; ++v) {
      outputs.push_back({image.tensor, image.at(ref(u.var) * options_.points + v),
                         ir::cast(image.tensor->type, weighted_sum(columns_.matrices.input[v], results_of(sums)))});
    }
    return new_stage(stage_, image.tensor->name, with_row_axis(axes, u), sums, outputs);
  }

  Stage multiply(const std::vector<Axis>& axes, const Tiles& image, const Tiles& weights, const Tiles& products) const {
    const Axis point = new_axis("point", options_.points * options_.points);
    const Reduction sum = sums_of(sum_.channels, {image.read(ref(point.var)) * weights.read(ref(point.var))});
    return new_stage(stage_, products.tensor->name, joined({point}, axes), sum,
                     {{products.tensor, products.at(ref(point.var)), ref(sum.results[0])}});
  }

  Stage transform_back(const std::vector<Axis>& axes, const Tiles& products) {
    const Axis u = new_axis("u", options_.points);
    const Axis row = new_axis("row", rows_.step);
    const Expr factor = table("output_rows", rows_.matrices.output, ref(row.var), ref(u.var));
    Exprs terms;
    for (int64_t v = 0; v < options_.points; ++v)
      terms.push_back(factor * ir::cast(ir::kFloat32, products.read(ref(u.var) * options_.points + v)));
    const Reduction sums = sums_of({u}, terms);
    const ir::Var& total = stage_.reductions[0].results[0];
    const Expr y = rows_.start() + ref(row.var);
    std::vector<Output> outputs;
    for (int64_t column = 0; column < columns_.step; ++column) {
      const Expr x = columns_.start() + column;
      const ir::Bindings point{
          {sum_.rows.outputs.var, y},
          {sum_.columns.outputs.var, x},
          {total, ir::cast(total->type, weighted_sum(columns_.matrices.output[column], results_of(sums)))}};
      append_outputs(stage_, point, ir::both(rows_.has_output(y), columns_.has_output(x)), outputs);
    }
    return new_stage(stage_, stage_.name, with_row_axis(axes, row), sums, outputs);
  }

  const Stage& stage_;
  const Convolution sum_;
  const WinogradOptions& options_;
  const Direction rows_, columns_;
  Winograd result_;
};

}  // namespace

std::optional<Winograd> winograd(const Stage& stage, const WinogradOptions& options, const Dataflow& flow) {
  std::optional<Convolution> convolution = as_convolution(stage, flow);
  if (!convolution || !can_transform(*convolution, convolution->rows, options.points) ||
      !can_transform(*convolution, convolution->columns, options.points))
    return std::nullopt;
  return Builder(stage, std::move(*convolution), options).run(flow);
}

}  // namespace tir2cl::graph
