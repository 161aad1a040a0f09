#pragma once

#include "ir/walk.h"
#include "schedule/nest.h"

namespace tir2cl::schedule {

/// A variable of the kernel that counts from 0 to below a constant.
struct LoopAxis {
  ir::Var var;
  int64_t extent = 1;
};

/// The first is the fastest.
using LoopAxes = std::vector<LoopAxis>;

int64_t point_count(const LoopAxes& loop_axes);

/// The position of the axes in their grid, and the reverse, for a position that lies inside the grid.
ir::Expr flatten(const LoopAxes& loop_axes);
ir::Bindings unflatten(const LoopAxes& loop_axes, ir::Expr position);
ir::Bindings unflatten(const std::vector<graph::Axis>& axes, ir::Expr position);

/// A condition that keeps a tail from reaching past the end of some axes.
struct Guard {
  ir::Expr condition;
  AxisSet axes = 0;
};

/// The variables of a Nest, and the stage's axes in terms of them.
struct Counters {
  Counters(const Workload& workload, const Schedule& schedule, const Nest& nest);

  /// An expression of the stage, as it reads in one phase of the kernel.
  ir::Expr in_phase(size_t phase, const ir::Expr& expr) const { return substitute(expr, values_[phase]); }

  /// One for each of `Nest::factors`.
  LoopAxes factors;
  /// One for each of `Nest::remainders`.
  std::vector<graph::Axis> remainders;
  /// For each phase. A reduction skips a term unless its guards hold. The guards of the last phase say whether an
  /// output is this work-item's to store; where they fail, the spatial axes still name a point of the stage.
  std::vector<std::vector<Guard>> guards;

 private:
  std::vector<ir::Bindings> values_;
};

}  // namespace tir2cl::schedule
