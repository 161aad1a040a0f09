#pragma once

#include <optional>
#include <unordered_map>
#include <unordered_set>

#include "ir/analysis/linear.h"
#include "ir/stmt.h"

namespace tir2cl::codegen {

/// One access to a memory that may shrink.
struct TileAccess {
  bool is_write = false;
  /// For a store: its value is made from the element that it overwrites.
  bool is_update = false;
  /// The statements that enclose it within the kernel, outermost first, and then its own.
  std::vector<const ir::StmtNode*> path;
  /// The enclosing conditions, split at each `and`.
  ir::Exprs guards;
  /// One for each axis of the memory. A vector covers `lanes` elements of the last.
  std::vector<ir::Linear> indices;
  int lanes = 1;
  /// The innermost enclosing Reduction, if any, and whether the access is in its `init`.
  const ir::Reduction* reduction = nullptr;
  bool is_init = false;
};

/// The part of a memory that is in use during one iteration of some loops.
struct Tile {
  struct Axis {
    /// The part of every index that is constant during the iteration. Nothing if the accesses disagree on it.
    std::optional<ir::Linear> origin;
    /// The values of the rest of the indices.
    ir::Interval offsets;
    /// Whether only those offsets are to be kept.
    bool shrinks = false;
  };

  /// The loops from one iteration of which to the next the tile may move, outermost first.
  std::vector<const ir::For*> loops;
  /// The variables of the loops further out, each iteration of which has the memory to itself.
  std::unordered_set<ir::Var> renewing;
  std::vector<Axis> axes;
  /// In the order in which they happen.
  std::vector<TileAccess> accesses;
  /// The variables whose values all work on one copy together: virtual threads, and for shared memory work-items.
  std::unordered_set<ir::Var> threads;
};

/// What is known of a kernel's variables.
struct KernelVariables {
  /// The axes and loop variables that take every value of a constant range.
  std::unordered_map<ir::Var, ir::Interval> counters;
  /// Those of its loops and lets.
  std::unordered_set<ir::Var> inner;
};

/// False only if moving the tile is shown to lose nothing: no read needs a value that was stored before its last move.
bool may_carry_values(const Tile& tile, const KernelVariables& variables);

}  // namespace tir2cl::codegen
