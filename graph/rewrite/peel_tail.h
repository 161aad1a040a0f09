#pragma once

#include "graph/graph.h"

namespace tir2cl::graph {

/// Where the stage's one reduction runs over groups of terms and the last group is not whole, gives that group a
/// reduction of its own. The whole groups then need neither a condition nor a division. Any other stage comes back as
/// it is.
Stage peel_tail(Stage stage);

}  // namespace tir2cl::graph
