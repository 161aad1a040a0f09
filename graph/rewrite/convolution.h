#pragma once

#include <optional>

#include "graph/dataflow.h"

namespace tir2cl::graph {

/// A spatial axis and a reduction axis of fixed lengths, which an expression uses only as their sum.
struct Window {
  Axis outputs;
  Axis taps;
};

/// A stage whose one reduction sums `image * filter`, over two windows and any other axes.
struct Convolution {
  /// A float expression in which the `outputs` of each window stand for the sum of its two axes.
  ir::Expr image;
  /// Reads only constants, and is the same for all the `outputs` of both windows.
  ir::Expr filter;
  /// The columns are the later of the stage's axes.
  Window rows, columns;
  /// The reduction's other axes.
  std::vector<Axis> channels;
};

/// If the stage's one reduction sums the products of two floats, of which one is constant: the position of that one.
std::optional<size_t> filter_of(const Stage& stage, const Dataflow& flow);

std::optional<Convolution> as_convolution(const Stage& stage, const Dataflow& flow);

}  // namespace tir2cl::graph
