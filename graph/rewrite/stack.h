#pragma once

#include "graph/dataflow.h"

namespace tir2cl::graph {

/// The sets of two or more stages with reductions that compute the same from the same inputs, but for their constants.
/// Each set has its leaves in order.
std::vector<std::vector<size_t>> find_siblings(const Dataflow& flow);

/// The edit by which one stage does the work of such a set, in the place of its first.
std::optional<Edit> stack_siblings(const Dataflow& flow, const std::vector<size_t>& siblings);

}  // namespace tir2cl::graph
