#include "codegen/target.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>

#include "runtime/device_profile.h"
#include "runtime/text.h"
#include "support/error.h"
#include "support/file.h"

namespace tir2cl::codegen {
namespace {

/// How a model differs from Target's defaults, which are the limits that Qualcomm's drivers report for the 6xx, 7xx
/// and 8xx alike. docs/targets.md says where the figures come from.
struct Model {
  int number;
  int64_t compute_units;
  int64_t local_memory_kib = 32;
};

constexpr Model kModels[] = {{605, 1, 16}, {608, 1, 16}, {610, 1, 16}, {612, 1, 16}, {615, 1}, {616, 1},
                             {618, 1},     {619, 1},     {620, 1},     {630, 2},     {640, 2}, {642, 2},
                             {650, 3},     {660, 3},     {675, 4},     {680, 4},     {685, 4}, {730, 4},
                             {740, 6},     {750, 6},     {830, 12},    {840, 12}};

/// A family's name stands for a typical model of it.
struct Family {
  std::string_view name;
  int model;
};

constexpr Family kFamilies[] = {{"adreno-6xx", 640}, {"adreno-7xx", 740}, {"adreno-8xx", 830}};

std::string name_of(const Model& model) { return fmt::format("adreno-{}", model.number); }

/// Qualcomm's compilers before E031.38.11 crash on a sub-group reduction. The driver's version names its compiler.
bool has_sub_groups(const runtime::DeviceInfo& device) {
  if (device.is_nvidia()) return true;
  if (!device.has_extension("cl_khr_subgroups") && !device.has_extension("cl_intel_subgroups")) return false;
  if (device.adreno_model() == 0) return true;
  constexpr std::string_view kCompiler = "E031.";
  const size_t start = device.driver.find(kCompiler);
  if (start == std::string::npos) return false;
  char* rest = nullptr;
  const auto major = std::strtol(&device.driver[start + kCompiler.size()], &rest, 10);
  return major > 38 || (major == 38 && *rest == '.' && std::strtol(rest + 1, nullptr, 10) >= 11);
}

}  // namespace

std::vector<std::string> adreno_names() {
  std::vector<std::string> names;
  for (const Model& model : kModels) names.push_back(name_of(model));
  for (const Family& family : kFamilies) names.emplace_back(family.name);
  return names;
}

Target adreno(std::string_view name) {
  const auto* family = std::ranges::find(kFamilies, name, &Family::name);
  for (const Model& model : kModels) {
    if (family != std::end(kFamilies) ? model.number != family->model : name != name_of(model)) continue;
    return {.name = std::string(name),
            .compute_units = model.compute_units,
            .local_memory_bytes = model.local_memory_kib << 10,
            .adreno_model = model.number,
            // Earlier models may have a compiler that crashes on them.
            .sub_groups = model.number >= 800};
  }
  throw UsageError(
      fmt::format("there is no target `{}`\nhelp: choose one of {}, or a profile that `tir2cl devices -o FILE` saved",
                  name, runtime::join(adreno_names(), ", ", std::identity())));
}

Target find_target(const std::string& name_or_path) {
  std::error_code ignored;
  if (std::ranges::count(adreno_names(), name_or_path) > 0 || !std::filesystem::exists(name_or_path, ignored))
    return adreno(name_or_path);
  Target target = target_of(parse_file(name_or_path, runtime::parse_profile));
  // As for a model, the kernels must also build on whatever device is at hand.
  target.driver.clear();
  target.native_half = false;
  target.sub_groups = target.sub_groups && !target.is_nvidia;
  target.is_nvidia = false;
  return target;
}

Target target_of(const runtime::DeviceInfo& device) {
  const auto number = [](uint64_t value) { return static_cast<int64_t>(std::min<uint64_t>(value, INT32_MAX)); };
  const auto numbers = [&](const auto& values) {
    return std::array{number(values[0]), number(values[1]), number(values[2])};
  };
  return {.name = device.name,
          .driver = device.driver.empty() ? "unknown" : device.driver,
          .native_half = device.fp16,
          .fp64 = device.fp64,
          .is_gpu = device.is_gpu,
          .declares_group_size = device.is_nvidia(),
          .compute_units = number(device.compute_units),
          .wave = device.is_nvidia() ? 32 : 64,
          .max_group_size = number(device.max_group_size),
          .max_group_extents = numbers(device.max_group_extents),
          .local_memory_bytes = number(device.local_memory_bytes),
          .max_image = numbers(device.max_image),
          .max_arguments = number(device.max_argument_bytes / sizeof(uint64_t)),
          .max_written_images = number(device.max_write_images),
          .int64_atomics = device.has_extension("cl_khr_int64_base_atomics") &&
                           device.has_extension("cl_khr_int64_extended_atomics"),
          .is_nvidia = device.is_nvidia(),
          .adreno_model = device.adreno_model(),
          .sub_groups = has_sub_groups(device)};
}

Target keep_within(Target target, const Target& limits) {
  const auto lower = [](int64_t& value, int64_t limit) { value = std::min(value, limit); };
  lower(target.max_group_size, limits.max_group_size);
  lower(target.local_memory_bytes, limits.local_memory_bytes);
  lower(target.max_arguments, limits.max_arguments);
  lower(target.max_written_images, limits.max_written_images);
  for (size_t axis = 0; axis < 3; ++axis) {
    lower(target.max_group_extents[axis], limits.max_group_extents[axis]);
    lower(target.max_image[axis], limits.max_image[axis]);
  }
  target.fp64 = target.fp64 && limits.fp64;
  target.int64_atomics = target.int64_atomics && limits.int64_atomics;
  target.limited_by = limits.name;
  return target;
}

}  // namespace tir2cl::codegen
