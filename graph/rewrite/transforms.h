#pragma once

#include "graph/rewrite/convolution.h"
#include "graph/rewrite/toom_cook.h"

/// The parts from which both forms of Winograd's algorithm build their stages.
namespace tir2cl::graph {

/// Whether tiles of so many `points` suit one of the convolution's windows.
bool can_transform(const Convolution& convolution, const Window& window, int64_t points);

/// One axis of a convolution, cut into tiles that are transformed.
struct Direction {
  Direction(const Window& window, int64_t points, std::string name_of_tiles);

  /// The position of a tile's first output, which is also that of its first sample.
  ir::Expr start() const;
  /// Whether a position in a tile has an output, or a sample of the image. Both are true as constants unless the last
  /// tile overhangs.
  ir::Expr has_output(const ir::Expr& position) const;
  ir::Expr has_sample(const ir::Expr& position) const;

  Window window;
  ToomCook matrices;
  /// The outputs of one tile.
  int64_t step;
  Axis tiles;
};

Axis new_axis(std::string name, int64_t extent);
std::vector<Axis> joined(std::vector<Axis> first, const std::vector<Axis>& second);

/// A buffer with a row for each of a tile's `points`, and a column for each point of `axes`. Null if it is too large.
ir::Memory make_tile_buffer(const Stage& original, const std::string& suffix, ir::Type type, int64_t points,
                            const std::vector<Axis>& axes);

/// Appends the outputs of `original` at one of its points, to be stored only if that point `exists`.
void append_outputs(const Stage& original, const ir::Bindings& point, const ir::Expr& exists,
                    std::vector<Output>& outputs);

/// A stage that does a part of the work of `original`.
Stage new_stage(const Stage& original, const std::string& name, std::vector<Axis> axes, Reduction sum,
                std::vector<Output> outputs);

/// A sum of each of `terms` on its own.
Reduction sums_of(std::vector<Axis> axes, const ir::Exprs& terms);

/// The results of the sums, in `float32`.
ir::Exprs results_of(const Reduction& sums);

/// The product of a row of a matrix and `float32` values, without the terms that are zero.
ir::Expr weighted_sum(const std::vector<double>& factors, const ir::Exprs& values);

/// Appends a table to `allocations`, and reads its element at a row and a column.
ir::Expr read_new_table(const char* name, const ToomCook::Matrix& matrix, const ir::Expr& row, const ir::Expr& column,
                        ir::Location location, Nodes& allocations);

/// `value` where `condition` holds, and otherwise zero. A padded read keeps the form that later passes look for.
ir::Expr zero_unless(const ir::Expr& condition, const ir::Expr& value);

}  // namespace tir2cl::graph
