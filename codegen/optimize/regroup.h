#pragma once

#include <array>

#include "codegen/target.h"
#include "ir/stmt.h"

namespace tir2cl::codegen {

/// As in `64 x 2 x 1`.
std::string describe_group(const std::array<int64_t, 3>& shape);

/// Cuts a group down to `size` from the last axis on, which keeps together the work-items that shared a wave.
std::array<int64_t, 3> cut_group(std::array<int64_t, 3> group, int64_t size, const Target& target);

/// The same work-items in groups of another shape. The kernel must pass `can_regroup`.
/// Each new work-item stands for `coarsening` old ones, which it runs side by side as virtual threads.
ir::Kernel with_groups(const ir::Kernel& kernel, const std::array<int64_t, 3>& group, int64_t coarsening = 1);

/// Work-items in all on each axis.
std::array<ir::Expr, 3> grid_extents(const ir::Kernel& kernel);

/// The same as numbers, with a symbolic extent taken to be large.
std::array<int64_t, 3> estimate_grid(const ir::Kernel& kernel);

}  // namespace tir2cl::codegen
