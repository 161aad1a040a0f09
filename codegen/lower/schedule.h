#pragma once

#include "ir/facts.h"
#include "ir/stmt.h"

/// The parts of `bind_threads`. Each takes the loop nest that becomes one kernel.
namespace tir2cl::codegen {

/// Where a Reduction runs over `threadIdx` loops, has each work-item accumulate privately and then combine by an
/// AllReduce over the variables in `axes`. A Reduction of an unknown shape is left as it is.
ir::Block reduce_across_threads(const ir::Block& nest, const std::vector<ir::Kernel::Axis>& axes);

/// Shrinks each local and shared memory of `nest` to the region that one work-item or group uses at a time, and
/// allocates it there. With `may_share`, local memory that work-items turn out to exchange becomes shared.
/// The bodies of the Thread loops must use the variables of `axes` in place of their own.
ir::Block compact_memory(const ir::Block& nest, const std::vector<ir::Kernel::Axis>& axes, const ir::Facts& host,
                         bool may_share);

}  // namespace tir2cl::codegen
