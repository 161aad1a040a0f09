#pragma once

#include "graph/symbolic/context.h"

namespace tir2cl::graph::symbolic {

/// A loop, whose extent may depend on outer counters, as a loop of a uniform extent with a guard.
class LoopBounds {
 public:
  /// Throws Refusal for bounds that depend on data, or between which the loop's variable may wrap.
  LoopBounds(const Formula& first, const Formula& extent, const Context& context);

  const Index& first() const { return first_; }
  /// A uniform bound on the extent.
  const Index& ceiling() const { return ceiling_; }
  /// Whether the loop runs an iteration, which is counted from 0.
  Formula reaches(const Index& iteration) const;

 private:
  /// One value that the extent may have, and when.
  struct Case {
    Formula condition;
    Index value;
  };

  /// There are several where the extent chooses between indices, as the window of an adaptive pool does.
  static std::vector<Case> cases_of(const Formula& extent);

  Index first_, ceiling_;
  std::vector<Case> extents_;
};

}  // namespace tir2cl::graph::symbolic
