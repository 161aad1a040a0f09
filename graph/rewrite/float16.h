#pragma once

#include "graph/graph.h"

namespace tir2cl::graph {

/// The graph that keeps its `float32` temporaries in `float16`, and does its matrix products and convolutions in that
/// type. Parameters keep their types, and all other arithmetic stays in `float32`. A temporary stays too if it holds
/// what a half might not: a plain sum, such as one of squares, or a constant beyond the range of a half.
Graph with_float16(Graph graph);

}  // namespace tir2cl::graph
