// Forms new work-groups where those of the text are too large for the target, or leave most of the GPU idle. That is
// possible for a kernel without barriers or shared memory, since the old indices follow from a work-item's place in the
// grid.
//
// Before:
//   with T.launch_thread("blockIdx.x", 4096) as i:
//       B[i] = A[i]
// After:
//   with T.launch_thread("blockIdx.x", 32) as blockIdx_x:
//       threadIdx_x = T.launch_thread("threadIdx.x", 128)
//       B[blockIdx_x * 128 + threadIdx_x] = A[blockIdx_x * 128 + threadIdx_x]

#include "codegen/optimize/regroup.h"

#include <fmt/core.h>

#include <bit>

#include "codegen/launch.h"
#include "codegen/optimize/passes.h"
#include "ir/build.h"
#include "ir/fold.h"
#include "ir/walk.h"

namespace tir2cl::codegen {
namespace {

using namespace ir;
using Shape = std::array<int64_t, 3>;

constexpr int64_t kUsualGroup = 128;

bool is_allowed(const Shape& group, const Target& target) {
  return volume(group) <= target.max_group_size &&
         std::ranges::equal(group, target.max_group_extents, std::less_equal());
}

/// The size of group that gives every compute unit several, without splitting a wave.
int64_t wanted_size(const Shape& grid, const Target& target) {
  const auto share = static_cast<int64_t>(std::bit_floor<uint64_t>(volume(grid) / (2 * target.compute_units)));
  return std::min(std::clamp(share, target.wave, std::max(kUsualGroup, target.wave)), target.max_group_size);
}

/// Fills a group of `size` from the first axis on, where neighbours usually touch neighbouring memory.
Shape fill(const Shape& grid, int64_t size, const Target& target) {
  Shape group{};
  for (size_t axis = 0; axis < 3; ++axis) {
    group[axis] = std::min({grid[axis], size, target.max_group_extents[axis]});
    size /= group[axis];
  }
  return group;
}

std::optional<Shape> choose(const Kernel& kernel, const Options& options) {
  const auto group = group_shape(kernel);
  if (!group || volume(*group) <= 0 || has_fixed_interface(kernel) || !can_regroup(kernel)) return std::nullopt;
  const Target& target = options.target;
  const Shape grid = estimate_grid(kernel);
  const int64_t size = wanted_size(grid, target);
  if (!is_allowed(*group, target)) return cut_group(*group, std::min(2 * kUsualGroup, target.max_group_size), target);
  if (options.level >= 1 && volume(*group) == 1) return fill(grid, size, target);
  if (options.level < 2 || !target.is_gpu) return std::nullopt;
  const int64_t groups = volume(grid) / volume(*group);
  if (volume(*group) * 2 <= target.wave && groups > 8 * target.compute_units) return fill(grid, size, target);
  if (volume(*group) >= 2 * size && groups < 2 * target.compute_units) return cut_group(*group, size, target);
  return std::nullopt;
}

}  // namespace

std::string describe_group(const Shape& shape) { return fmt::format("{} x {} x {}", shape[0], shape[1], shape[2]); }

Shape cut_group(Shape group, int64_t size, const Target& target) {
  for (size_t axis = 3; axis-- > 0;) {
    const int64_t others = volume(group) / group[axis];
    const int64_t most = std::clamp<int64_t>(size / others, 1, std::min(group[axis], target.max_group_extents[axis]));
    int64_t divisor = most;
    while (group[axis] % divisor != 0) --divisor;
    group[axis] = divisor * 4 >= most * 3 ? divisor : most;
  }
  return group;
}

std::array<Expr, 3> grid_extents(const Kernel& kernel) {
  std::array<Expr, 3> extents;
  for (uint8_t axis = 0; axis < 3; ++axis) {
    const Expr groups = extent_of(kernel, {false, axis});
    const Expr items = extent_of(kernel, {true, axis});
    const Expr wide = cast(kInt64, as_int(groups) ? constant(kInt64, groups->int_value) : groups) * items;
    extents[axis] = !as_int(wide) ? groups * items : wide->int_value < INT32_MAX / 2 ? int32(wide->int_value) : wide;
  }
  return extents;
}

Shape estimate_grid(const Kernel& kernel) {
  Shape grid{};
  std::ranges::transform(grid_extents(kernel), grid.begin(), [](const Expr& extent) {
    return std::clamp<int64_t>(as_int(extent).value_or(4096), 1, 1 << 20);
  });
  return grid;
}

Kernel with_groups(const Kernel& kernel, const Shape& group, int64_t coarsening) {
  auto extents = grid_extents(kernel);
  const Expr whole = extents[0];
  extents[0] = floor_div(whole + (coarsening - 1), coarsening);
  Grid grid(extents, group);
  const Var copy = make_var("copy", whole->type);
  if (coarsening > 1) grid.position[0] = ref(copy) * extents[0] + grid.position[0];

  Bindings old;
  for (const auto& [tag, var, extent] : kernel.axes) {
    const Expr items = extent_of(kernel, {true, tag.dimension});
    old[var] = cast(var->type, binary(tag.is_item ? Op::FloorMod : Op::FloorDiv, grid.position[tag.dimension], items));
  }
  Block body = substitute(kernel.body, old);
  if (coarsening > 1)
    body = {loop(For::VirtualThread, copy, coarsening, when(less(grid.position[0], whole), std::move(body)))};
  Kernel result = grid.kernel(std::move(body));
  result.name = kernel.name;
  result.layer = kernel.layer;
  return result;
}

Function regroup(Function function, const Context& context) {
  return map_kernels(std::move(function), [&](Kernel kernel, Location location) {
    const auto group = choose(kernel, context.options);
    if (!group || group == group_shape(kernel)) return kernel;
    context.explain(location, fmt::format("work-groups of {} become {}", describe_group(*group_shape(kernel)),
                                          describe_group(*group)));
    return with_groups(kernel, *group);
  });
}

}  // namespace tir2cl::codegen
