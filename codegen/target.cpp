#include "codegen/target.h"

#include <fmt/core.h>

#include "support/error.h"

namespace tir2cl::codegen {
namespace {

struct Family {
  const char* name;
  int64_t compute_units;
};

// The three families report the same limits, which are Target's defaults.
constexpr Family kFamilies[] = {{"adreno-6xx", 2}, {"adreno-7xx", 6}, {"adreno-8xx", 12}};

}  // namespace

std::vector<std::string> adreno_names() {
  std::vector<std::string> names;
  for (const Family& family : kFamilies) names.emplace_back(family.name);
  return names;
}

Target adreno(std::string_view name) {
  for (const Family& family : kFamilies) {
    if (name == family.name) return {.name = family.name, .compute_units = family.compute_units};
  }
  throw UsageError(fmt::format("there is no target `{}`; choose adreno-6xx, adreno-7xx or adreno-8xx", name));
}

Target target_of(const runtime::DeviceInfo& device) {
  const auto number = [](uint64_t value) { return static_cast<int64_t>(std::min<uint64_t>(value, INT32_MAX)); };
  const auto numbers = [&](const auto& values) {
    return std::array{number(values[0]), number(values[1]), number(values[2])};
  };
  const bool is_nvidia = device.has_extension("cl_nv_device_attribute_query");
  return {.name = device.name,
          .driver = device.driver.empty() ? "unknown" : device.driver,
          .native_half = device.fp16,
          .fp64 = device.fp64,
          .is_gpu = device.is_gpu,
          .declares_group_size = is_nvidia,
          .compute_units = number(device.compute_units),
          .wave = is_nvidia ? 32 : 64,
          .max_group_size = number(device.max_group_size),
          .max_group_extents = numbers(device.max_group_extents),
          .local_memory_bytes = number(device.local_memory_bytes),
          .max_image = numbers(device.max_image),
          .max_arguments = number(device.max_argument_bytes / sizeof(uint64_t)),
          .max_written_images = number(device.max_write_images)};
}

}  // namespace tir2cl::codegen
