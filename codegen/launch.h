#pragma once

#include <array>
#include <optional>

#include "ir/stmt.h"

/// Questions about one kernel that several passes ask.
namespace tir2cl::codegen {

/// The extent of an axis, which is 1 if the kernel does not have it.
ir::Expr extent_of(const ir::Kernel& kernel, ir::ThreadTag tag);

/// Work-items per group on each axis, if those are constants.
std::optional<std::array<int64_t, 3>> group_shape(const ir::Kernel& kernel);

inline int64_t volume(const std::array<int64_t, 3>& shape) { return shape[0] * shape[1] * shape[2]; }

/// Whether the work-items of a group have nothing to do with each other, so that groups may be formed anew.
bool can_regroup(const ir::Kernel& kernel);

/// Whether the kernel must keep TVM's arguments and launch sizes, so that it can replace TVM's own. `lower` marks such
/// a kernel by listing its arguments. Those of any other kernel are left open until it is printed.
inline bool has_fixed_interface(const ir::Kernel& kernel) { return !kernel.arguments.empty(); }

/// The size of all the shared memories that a kernel's body accesses.
int64_t shared_memory_bytes(const ir::Block& body);

/// The name that TVM gives a kernel's argument.
const std::string& argument_name(const ir::Parameter& argument);

/// What a kernel takes from outside, in TVM's order: memories and then scalars, each sorted by name.
/// From 0.16 TVM also passes the sizes that only the kernel's extents use, which `with_extents` adds.
std::vector<ir::Parameter> free_arguments(const ir::Kernel& kernel, bool with_extents = false);

/// A grid of independent work-items, `extents[d]` on each axis, in groups of `group`, to be filled with a body.
struct Grid {
  Grid(const std::array<ir::Expr, 3>& extents, const std::array<int64_t, 3>& group);

  /// The kernel whose work-items run `body`, apart from those that only fill up the last groups.
  ir::Kernel kernel(ir::Block body) const;

  /// Each work-item's position in the whole grid.
  std::array<ir::Expr, 3> position;

 private:
  std::vector<ir::Kernel::Axis> axes_;
  ir::Expr inside_;
};

}  // namespace tir2cl::codegen
