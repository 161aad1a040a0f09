#pragma once

#include <functional>

#include "schedule/kernel_writer.h"

/// The code that updates a reduction's partial results. `accumulators` has one element of a local array for each of the
/// reducer's values, indexed by the work-item's lanes and tile.
namespace tir2cl::schedule {

/// Takes `values` into `accumulators`. Separate sums get one statement each.
ir::Block accumulate(const KernelWriter& kernel, const graph::Reducer& reducer, const ir::Exprs& accumulators,
                     const ir::Exprs& values);

/// Leaves the whole result in the accumulators of every work-item that shares the reduction.
ir::Stmt all_reduce(const KernelWriter& kernel, const graph::Reducer& reducer, const ir::Exprs& accumulators);

/// Passes the partial results through shared memory, so that each vector of the tile is completed by one work-item.
/// `finish` is given the whole results, and writes one vector's outputs.
ir::Block exchange(KernelWriter& kernel, const graph::Reducer& reducer, const ir::Exprs& accumulators,
                   const std::function<ir::Block(const ir::Exprs&)>& finish);

}  // namespace tir2cl::schedule
