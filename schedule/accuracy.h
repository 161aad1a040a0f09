#pragma once

#include "graph/graph.h"
#include "schedule/sizes.h"

namespace tir2cl::schedule {

/// Has the long `float16` sums of the stages add in `float32`, except those of matrix products and convolutions.
void widen_half_sums(graph::Nodes& nodes, const Sizes& sizes);

}  // namespace tir2cl::schedule
