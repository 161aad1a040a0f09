#pragma once

#include "graph/graph.h"
#include "verify/equivalence/exact.h"

namespace tir2cl::graph {

/// Runs the exact test of a graph's plain kernels against a function with the same parameters.
/// The symbolic sizes take the values of `sizes` in turn. Inputs that decide addresses get small values.
verify::ExactResult agreement(const Graph& graph, const ir::Function& function, const std::vector<int64_t>& sizes,
                              const ir::interpreter::Options& options = {});

}  // namespace tir2cl::graph
