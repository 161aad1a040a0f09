#pragma once

#include <functional>

#include "graph/dataflow.h"

namespace tir2cl::graph {

/// Another place for the elements of a buffer.
struct Placement {
  ir::Memory tensor;
  /// The indices in `tensor`, given one index for each axis of the buffer. No two elements may get the same.
  std::function<ir::Exprs(ir::Exprs)> indices;
};
using Placements = std::unordered_map<ir::Memory, Placement>;

/// The stage with its accesses to those buffers moved to their new places. It is not in normal form.
Stage with_placements(Stage stage, const Placements& placements);

/// The same in normal form. Gives nothing if the new places do not suit the stage: if finding them takes divisions, or
/// if the stage would write only a part of a texel.
std::optional<Nodes> relocate(const Stage& stage, const Placements& placements, const Dataflow& flow);

/// Relocates every stage that touches those buffers, but for the leaves that `edit` already replaces, and drops the
/// buffers' allocations. Gives nothing unless the new places suit all of those stages.
std::optional<Edit> relocate_all(const Dataflow& flow, const Placements& placements, Edit edit);

}  // namespace tir2cl::graph
