#include "codegen/launch.h"

#include <algorithm>

#include "ir/build.h"
#include "ir/walk.h"

namespace tir2cl::codegen {

using namespace ir;

Expr extent_of(const Kernel& kernel, ThreadTag tag) {
  const auto found = std::ranges::find(kernel.axes, tag, &Kernel::Axis::tag);
  return found != kernel.axes.end() ? found->extent : int32(1);
}

std::optional<std::array<int64_t, 3>> group_shape(const Kernel& kernel) {
  std::array<int64_t, 3> shape{};
  for (uint8_t dimension = 0; dimension < 3; ++dimension) {
    const auto extent = as_int(extent_of(kernel, {true, dimension}));
    if (!extent) return std::nullopt;
    // The cap, far above any device's limit, keeps the volume from overflowing.
    shape[dimension] = std::min<int64_t>(*extent, 1 << 20);
  }
  return shape;
}

bool can_regroup(const Kernel& kernel) {
  return !holds<Barrier>(kernel.body) && !holds<AllReduce>(kernel.body) && !touches(kernel.body, Scope::Shared);
}

int64_t shared_memory_bytes(const Block& body) {
  if (!touches(body, Scope::Shared)) return 0;
  int64_t bytes = 0;
  for (const Memory& memory : footprint(body).all) {
    if (memory->scope == Scope::Shared) bytes += as_int(element_count(memory)).value_or(0) * memory->type.bytes();
  }
  return bytes;
}

const std::string& argument_name(const Parameter& argument) {
  const auto* memory = std::get_if<Memory>(&argument);
  if (memory == nullptr) return std::get<Var>(argument)->name;
  return (*memory)->buffer_name.empty() ? (*memory)->name : (*memory)->buffer_name;
}

std::vector<Parameter> free_arguments(const Kernel& kernel, bool with_extents) {
  std::unordered_set<Parameter> seen;
  for (const auto& axis : kernel.axes) seen.insert(axis.var);
  std::vector<Parameter> found;
  const auto note = [&](const Parameter& used) {
    if (seen.insert(used).second) found.push_back(used);
  };
  const auto note_all = [&](const Expr& expr) {
    visit(expr, [&](const Expr& part) {
      if (part->var) note(part->var);
      if (part->memory) note(part->memory);
    });
  };
  for (const auto& axis : kernel.axes) {
    if (with_extents) note_all(axis.extent);
  }
  visit(kernel.body, [&](const Stmt& stmt) {
    if (const auto* let = stmt->as<Let>()) seen.insert(let->var);
    if (const auto* counted = stmt->as<For>()) seen.insert(counted->var);
    if (const auto* alloc = stmt->as<Alloc>()) seen.insert(alloc->memory);
    if (const auto* reduce = stmt->as<AllReduce>()) {
      for (const auto* vars : {&reduce->left, &reduce->right}) seen.insert(vars->begin(), vars->end());
    }
    if (const auto* store = stmt->as<Store>()) note(store->memory);
    for_each_expr(stmt, note_all);
  });
  std::ranges::stable_sort(found, {}, [](const Parameter& argument) {
    return std::pair(argument.index(), std::string_view(argument_name(argument)));
  });
  return found;
}

Grid::Grid(const std::array<Expr, 3>& extents, const std::array<int64_t, 3>& group) : inside_(boolean(true)) {
  for (uint8_t dimension = 0; dimension < 3; ++dimension) {
    const Expr& extent = extents[dimension];
    const int64_t size = group[dimension];
    position[dimension] = constant(extent->type, 0);
    if (dimension > 0 && size == 1 && is_constant(extent, 1)) continue;
    const Var block = make_var(std::string("blockIdx_") + "xyz"[dimension], extent -> type);
    const Var item = make_var(std::string("threadIdx_") + "xyz"[dimension], extent -> type);
    axes_.push_back({{false, dimension}, block, floor_div(extent + (size - 1), size)});
    axes_.push_back({{true, dimension}, item, constant(extent->type, size)});
    position[dimension] = ref(block) * size + ref(item);
    if (!is_constant(floor_mod(extent, size), 0)) inside_ = both(inside_, less(position[dimension], extent));
  }
}

Kernel Grid::kernel(Block body) const {
  const auto code =
      std::stable_partition(body.begin(), body.end(), [](const Stmt& stmt) { return stmt->as<Alloc>() != nullptr; });
  Kernel result{axes_, Block(body.begin(), code)};
  append(result.body, when(inside_, Block(code, body.end())));
  return result;
}

}  // namespace tir2cl::codegen
