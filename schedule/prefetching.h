#pragma once

#include "schedule/kernel_writer.h"

namespace tir2cl::schedule {

/// Writes the code that keeps the prefetched operands of the first phase one trip ahead of their use.
class Prefetching {
 public:
  explicit Prefetching(KernelWriter& kernel);

  /// `values` are the operand's in terms of the kernel's counters. Gives the reads of the registers that hold them.
  ir::Exprs prefetch(const Operand& operand, const ir::Exprs& values);

  /// The reads for the first trip, and what each trip of the innermost loop starts with.
  ir::Block before_loops() const;
  ir::Block in_each_trip() const;

 private:
  ir::Expr in_registers(const std::string& name, const ir::Expr& value);

  KernelWriter& kernel_;
  /// The phase's loops, from the innermost out.
  std::vector<graph::Axis> loops_;
  ir::Block loads_, moves_;
};

}  // namespace tir2cl::schedule
