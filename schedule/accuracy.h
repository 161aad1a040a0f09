#pragma once

#include "graph/graph.h"
#include "schedule/sizes.h"

namespace tir2cl::schedule {

/// Where a kernel of `original` adds up partial sums of halves, has the long sums of its stages add in `float32`.
/// The nodes must be as they were raised from that function.
void widen_shared_sums(graph::Nodes& nodes, const ir::Function& original);

/// Has the other long `float16` sums add in `float32` too, except those of matrix products and convolutions.
void widen_half_sums(graph::Nodes& nodes, const Sizes& sizes);

/// For `--float16`: has even those add in `float32`, if they have more terms than a half can count.
void widen_longest_sums(graph::Nodes& nodes);

}  // namespace tir2cl::schedule
