#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <string_view>

// Program binaries that were built ahead of time, and the file that holds them. Readers throw InputError.
namespace tir2cl::runtime {

struct PrecompiledKernel {
  std::string binary;
  /// The `build_hash` of what the binary was built from. Empty in a file that does not say, such as TVM's.
  std::string built_from = {};

  /// False if the binary is known to come from another source or other options.
  bool suits(std::string_view source, std::string_view options) const;
  bool operator==(const PrecompiledKernel&) const = default;
};

/// One device's binaries, by kernel name.
using Precompiled = std::map<std::string, PrecompiledKernel>;

/// Stands for a kernel's source and the options that it is built with.
std::string build_hash(std::string_view source, std::string_view options);

/// The layout of TVM's `opencl.GetPreCompiledPrograms` and `opencl.SetPreCompiledPrograms`. Each kernel's
/// `built_from` and a seal follow the last binary, where TVM stops reading.
std::string to_precompiled_bytes(const Precompiled& programs);
Precompiled parse_precompiled_bytes(std::string_view bytes);

/// Reads a file of that layout, and names it in any error.
Precompiled load_precompiled(const std::filesystem::path& path);

}  // namespace tir2cl::runtime
