#pragma once

#include "graph/graph.h"

namespace tir2cl::graph {

/// Where the stage sums a product over groups of packed weights and the last group is not whole, has the other factor
/// give zeros for the rest of that group. The weights then need neither a condition nor a division. Any other stage
/// comes back as it is, and so does one whose weights do not fill the last group.
Stage pad_groups(Stage stage);

}  // namespace tir2cl::graph
