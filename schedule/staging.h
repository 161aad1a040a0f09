#pragma once

#include "schedule/kernel_writer.h"

namespace tir2cl::schedule {

/// Writes the code that brings the cached operands of the first phase into shared memory.
class Staging {
 public:
  explicit Staging(KernelWriter& kernel);

  /// Has the group fetch an operand's `values`, which are in terms of the kernel's counters. Gives the reads of their
  /// copies.
  ir::Exprs cache(const Cache& cache, const ir::Exprs& values);

  /// The phase's outer loops, which in each trip fetch the operands and then run `compute`.
  ir::Block loop_around(const ir::Block& compute) const;

 private:
  /// `block` as it reads in the trip numbered `trip`, with the copy whose `turn` it is.
  ir::Block at_trip(const ir::Block& block, const ir::Expr& trip, const ir::Expr& turn) const;

  KernelWriter& kernel_;
  std::vector<graph::Axis> loops_;
  /// One counter for all of `loops_`, and the copy that a trip uses.
  graph::Axis trip_;
  ir::Var copy_ = ir::make_var("copy");
  /// `loads_` fills registers and `stores_` empties them. With one copy of one value, `stores_` does all.
  ir::Block loads_, stores_;
};

}  // namespace tir2cl::schedule
