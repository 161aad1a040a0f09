#include "codegen/target_limits.h"

#include <fmt/core.h>

#include "codegen/launch.h"
#include "ir/build.h"
#include "ir/walk.h"

namespace tir2cl::codegen {

using namespace ir;

namespace {

bool is_int64_atomic(const Expr& expr) { return expr->op == Op::Atomic && expr->type.bits == 64; }

/// Throws at the first statement that has an expression which `is_refused`.
void refuse_first(const Kernel& kernel, bool (*is_refused)(const Expr&), const std::string& what, const char* help) {
  visit(kernel.body, [&](const Stmt& stmt) {
    for_each_expr(stmt, [&](const Expr& expr) {
      if (is_refused(expr)) throw ProgramError(stmt->location, fmt::format("kernel `{}` {}", kernel.name, what), help);
    });
  });
}

}  // namespace

void check_limits(const Kernel& kernel, Location location, const Target& target) {
  const std::string name = target.limited_by.empty()
                               ? target.name
                               : fmt::format("{} within the limits of {}", target.name, target.limited_by);
  const auto require = [&](const Expr& wanted, int64_t limit, const std::string& what, const char* help) {
    if (as_int(wanted).value_or(0) <= limit) return;
    throw ProgramError(
        location,
        fmt::format("kernel `{}` needs {} {}, but {} allows {}", kernel.name, wanted->int_value, what, name, limit),
        help);
  };
  const char* smaller_groups =
      "make its `threadIdx` extents smaller; groups are only formed anew where they use no barrier or shared memory, "
      "and not with `--keep-launches`";
  Expr items = constant(kInt64, 1);
  for (uint8_t axis = 0; axis < 3; ++axis) items = items * extent_of(kernel, {true, axis});
  require(items, target.max_group_size, "work-items in a group", smaller_groups);
  for (uint8_t axis = 0; axis < 3; ++axis) {
    require(extent_of(kernel, {true, axis}), target.max_group_extents[axis],
            "work-items along " + to_string(ThreadTag{true, axis}), smaller_groups);
  }

  int64_t written_images = 0;
  const auto written = written_memories(kernel.body);
  for (const Parameter& argument : kernel.arguments) {
    const auto* passed = std::get_if<Memory>(&argument);
    if (passed == nullptr || (*passed)->scope != Scope::Texture) continue;
    const Memory& memory = *passed;
    written_images += written.contains(memory) ? 1 : 0;
    const char* help = "choose a texture scope that folds the shape differently, or use a buffer";
    require(memory->image.width, target.max_image[0], fmt::format("columns in texture `{}`", memory->name), help);
    require(memory->image.height, target.max_image[1], fmt::format("rows in texture `{}`", memory->name), help);
    require(memory->image.layers, target.max_image[2], fmt::format("layers in texture `{}`", memory->name), help);
  }
  require(constant(kInt64, shared_memory_bytes(kernel.body)), target.local_memory_bytes, "bytes of shared memory",
          "stage smaller tiles");
  require(int32(static_cast<int64_t>(kernel.arguments.size())), target.max_arguments, "arguments",
          "split it into several kernels");
  require(int32(written_images), target.max_written_images, "images to write", "split it into several kernels");

  if (!target.fp64 && holds(kernel.body, Contents::Float64)) {
    refuse_first(
        kernel, [](const Expr& expr) { return expr->contents.traits.contains(Contents::Float64); },
        fmt::format("computes in float64, which {} does not have", name),
        "use float32, or name a device that has float64 with `--device`");
  }
  if (!target.int64_atomics) {
    refuse_first(kernel, is_int64_atomic, fmt::format("uses a 64-bit atomic, which {} does not have", name),
                 "use int32, or name a device that has 64-bit atomics with `--device` or `--target FILE`");
  }
}

}  // namespace tir2cl::codegen
