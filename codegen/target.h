#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/device.h"

namespace tir2cl::codegen {

/// What kernels are generated for: a model or a family of Adreno, a saved profile, or a real device.
struct Target {
  std::string name;
  /// The version of a real device's driver. Empty for any other target.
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
  bool int64_atomics = false;
  /// Whether the device is NVIDIA's, whose compiler has `half` arithmetic behind the usual pragma, but neither the
  /// macro `cl_khr_fp16` nor any built-in function that takes a `half`.
  bool is_nvidia = false;
  /// The number of the Adreno that this is, or that stands for this family, as in 740. For any other GPU it is 0.
  int adreno_model = 0;
  /// Whether all-reduces may use sub-group operations: inline PTX if `is_nvidia`, and otherwise OpenCL's extensions.
  bool sub_groups = false;
  /// The name of a second target whose limits apply too, if `keep_within` made this one.
  std::string limited_by = {};
};

/// The names that `adreno` takes.
std::vector<std::string> adreno_names();

/// A model or a family of Adreno. Throws UsageError for another name.
Target adreno(std::string_view name = "adreno-7xx");

/// What the value of `--target` stands for: one of `adreno_names`, or a file that `tir2cl devices` saved.
/// Throws UsageError if it is neither, and InputError for a file that is no profile.
Target find_target(const std::string& name_or_path);

Target target_of(const runtime::DeviceInfo& device);

/// `target`, with its name, driver and performance figures, but allowing only what `limits` allows too.
Target keep_within(Target target, const Target& limits);

}  // namespace tir2cl::codegen
