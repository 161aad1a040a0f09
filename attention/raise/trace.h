#pragma once

#include "attention/raise/group.h"

namespace tir2cl::attention {

/// The groups along one axis of the grid take turns at the tiles of all sequences.
struct Walk {
  /// That axis, on which nothing else may depend.
  ir::Var groups;
  ir::Var sequence = ir::make_var("sequence");
  ir::Var tile = ir::make_var("tile");
  /// The number of sequences, and the number of tiles of `sequence`.
  Term sequences = TermPool::kUnknown, tiles = TermPool::kUnknown;
};

/// All that a group stores for one tile of rows.
struct Trace {
  std::vector<Write> writes;
  /// Counts the trips of the loop over the keys, from 0 to below `trips`.
  ir::Var trip;
  Term trips = TermPool::kUnknown;
  std::optional<Walk> walk;
};

/// Runs every statement of the kernel once for each work-item. Throws Refusal.
Trace trace(TermPool& pool, const ir::Kernel& kernel);

}  // namespace tir2cl::attention
