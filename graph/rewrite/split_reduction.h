#pragma once

#include <optional>

#include "graph/graph.h"

namespace tir2cl::graph {

/// Two stages that do the work of one.
struct SplitReduction {
  /// New buffers, one for each of the reducer's values, which are to be allocated before `partial`.
  std::vector<ir::Memory> temporaries;
  /// Has one more spatial axis, its first, and reduces one part of the range at each of its points.
  Stage partial;
  /// The old stage, which now reduces the parts.
  Stage rest;

  /// The allocations and the two stages, in order.
  Nodes nodes() const;
};

/// Cuts one axis of one of the stage's reductions into `parts` runs of neighbouring values, so that a stage with few
/// outputs and a long reduction has work for more groups. Gives nothing if a constant extent is less than `parts`.
std::optional<SplitReduction> split_reduction(const Stage& stage, size_t reduction, size_t axis, int64_t parts);

}  // namespace tir2cl::graph
