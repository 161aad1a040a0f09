#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

// The files and byte strings in which TVM keeps an OpenCL module.
namespace tir2cl::runtime {

/// How TVM calls one kernel.
struct TvmKernelInfo {
  std::string name;
  /// `handle` for a buffer or an image, and otherwise a dtype such as `int32`.
  std::vector<std::string> arg_types;
  /// Such as `blockIdx.x`. A call passes one extent for each, after the arguments.
  std::vector<std::string> launch_tags;
};

/// `out.tvm_meta.json` for `out.cl`.
std::filesystem::path tvm_meta_path(const std::filesystem::path& source_path);

std::string to_tvm_meta_json(const std::vector<TvmKernelInfo>& kernels);

struct TvmModule {
  std::vector<TvmKernelInfo> kernels;
  /// The whole `.cl` text.
  std::string source;
};

/// TVM 0.21 added a list of tags to each kernel's record, and neither side reads the other's bytes.
enum class TvmLayout { Before021, Since021 };

/// What TVM's `SaveToBinary` or `SaveToBytes` gives for an OpenCL module.
std::string to_tvm_bytes(const TvmModule& module, TvmLayout layout);

}  // namespace tir2cl::runtime
