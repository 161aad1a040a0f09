#pragma once

#include "graph/symbolic/inverse.h"

namespace tir2cl::graph::symbolic {

/// All that one store statement does to a memory, over the lanes, the work-items and the finished loops around it.
struct Write {
  /// The statement runs at each point of these at which `guard` holds. Any other counter in it has one value.
  Atoms counters;
  /// Those of `counters` that count time, the outermost first. The rest advance together.
  Atoms loops;
  Formula guard;
  Indices indices;
  /// The new value of the element. If the write accumulates, a Reduce over no counters, which has the operator that
  /// combines the old value with a term, and that term.
  Formula value;
  bool accumulates = false;

  /// Null if the indices cannot be inverted. It is worked out once, so the fields above must not change afterwards.
  const Inverse* inverse() const;
  mutable std::shared_ptr<std::optional<Inverse>> known_inverse;
};
using Writes = std::vector<Write>;

/// Whether the order of two writes to one element does not matter, since both accumulate by one operator.
bool commute(const Write& a, const Write& b);

/// Whether both stand in one finished loop, so that either may come first.
inline bool share_loop(const Write& a, const Write& b) {
  return !a.loops.empty() && !b.loops.empty() && a.loops[0] == b.loops[0];
}

/// The same effects, with each run of writes that are unrolled copies of one statement rolled into one write.
Writes roll_up(const Writes& writes);

}  // namespace tir2cl::graph::symbolic
