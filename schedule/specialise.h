#pragma once

#include "graph/graph.h"
#include "schedule/sizes.h"

namespace tir2cl::schedule {

/// Readies each stage of a fused graph for its schedule. A sum over groups of weights is padded to whole groups. A
/// product with a symbolic number of rows becomes a choice among copies for one row, a few, some dozens and many. Then
/// each copy gets the type in which it adds.
void specialise(graph::Graph& graph, const Sizes& sizes);

}  // namespace tir2cl::schedule
