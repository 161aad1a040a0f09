#pragma once

#include <vector>

#include "ir/stmt.h"

/// The steps that `lower_all_reduce` is made of. Each appends its statements to `out`, and gives the combined values.
namespace tir2cl::codegen {

/// A table in shared memory, with one partial result of an all-reduce for each rank.
struct Partials {
  const ir::AllReduce& reduce;
  ir::Location location;
  /// One memory for each value.
  std::vector<ir::Memory> memories;
  /// The position of rank 0, and the distance from one rank to the next.
  ir::Expr first;
  int64_t stride = 1;

  ir::Exprs read(const ir::Expr& rank) const;
  ir::Block write(const ir::Expr& rank, const ir::Exprs& values) const;
};

/// A barrier costs more than a read, so each level of a tree combines up to this many values.
inline constexpr int64_t kRadix = 8;

/// Combines the first `count` of the partial results, which all are written but not yet ordered by a barrier.
/// `rank` is the work-item's own, and may be `count` or more.
ir::Exprs reduce_by_tree(const Partials& partials, const ir::Expr& rank, int64_t count, ir::Block& out);

/// The lanes of a sub-group on NVIDIA's GPUs.
inline constexpr int64_t kWarp = 32;

/// Combines `values` among the lanes of a warp whose numbers differ only in the bits of `mask`. Each lane combines
/// them in an order of its own, so their results may differ in rounding.
ir::Exprs reduce_in_warp(const ir::AllReduce& reduce, ir::Exprs values, const ir::Expr& lane, int64_t mask,
                         ir::Location location, ir::Block& out);

/// The values of the first of those lanes.
ir::Exprs take_from_first_lane(const ir::Exprs& values, const ir::Expr& lane, int64_t mask, ir::Location location,
                               ir::Block& out);

/// The condition under which the driver's compiler has what `reduce_by_sub_groups` needs for this all-reduce.
ir::Expr has_sub_groups_for(const ir::AllReduce& reduce);

/// Combines `values` over the whole work-group, whatever the sizes of its sub-groups.
ir::Exprs reduce_by_sub_groups(const Partials& partials, const ir::Exprs& values, const ir::Expr& rank, ir::Block& out);

}  // namespace tir2cl::codegen
