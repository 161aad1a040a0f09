#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/device.h"

namespace tir2cl::codegen {

/// What kernels are generated for: a family of Adreno, or a real device.
struct Target {
  std::string name;
  /// The version of a real device's driver. Empty for a family.
  std::string driver;
  /// Whether `half` may be written plainly. Otherwise macros choose native or emulated half when the kernel is built.
  bool native_half = false;
  bool fp64 = false;
  bool is_gpu = true;
  /// Whether `reqd_work_group_size` helps. NVIDIA's compiler budgets registers by it; on Adreno it can cost time.
  bool declares_group_size = false;
  int64_t compute_units = 1;
  /// The work-items that execute as one.
  int64_t wave = 64;
  int64_t max_group_size = 1024;
  std::array<int64_t, 3> max_group_extents{1024, 1024, 1024};
  int64_t local_memory_bytes = 32 << 10;
  /// Width, height and layers.
  std::array<int64_t, 3> max_image{16384, 16384, 2048};
  int64_t max_arguments = 128;
  int64_t max_written_images = 64;
};

/// The names that `adreno` takes.
std::vector<std::string> adreno_names();

/// The profile of a family of Adreno. Throws UsageError for another name.
Target adreno(std::string_view name = "adreno-7xx");

Target target_of(const runtime::DeviceInfo& device);

}  // namespace tir2cl::codegen
