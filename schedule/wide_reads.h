#pragma once

#include "schedule/counters.h"

namespace tir2cl::schedule {

/// Where one of the `unrolled` counters steps through neighbouring elements of a buffer, has `value` read a vector of
/// those elements and take its lane. Once the loop is written out, the steps share one read.
/// `lanes` is empty, or holds a counter that may make the finest steps of such a read.
ir::Expr with_wide_reads(const ir::Expr& value, const LoopAxes& unrolled, const LoopAxes& lanes);

}  // namespace tir2cl::schedule
