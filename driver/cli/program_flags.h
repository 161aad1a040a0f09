#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "driver/cli/command.h"
#include "driver/compile.h"
#include "runtime/function.h"

namespace tir2cl::driver {

/// A file that the user named, ready for a device.
struct LoadedProgram {
  runtime::Program program;
  runtime::FunctionOptions function_options;
};

/// --function, --build-options, and whatever else decides which kernels a file gives.
struct ProgramFlags {
  std::string function;
  std::string build_options;
  std::string level = "1";
  std::string target;
  std::string records;
  std::vector<std::string> constants;
  bool float16 = false;
  bool tir_only = false;
  bool keep_launches = false;
  bool explain = false;

  void declare(Options& options);
  /// For --target if that is given, within the limits of `device` too; else for `device`, else for the default Adreno.
  CompileOptions compile_options(const std::optional<runtime::DeviceInfo>& device = std::nullopt) const;
  /// Reads a `.cl` file and its plan, or compiles TIR for `device`, or without one for an Adreno.
  /// With --function, the plan holds only that one.
  LoadedProgram load(const std::string& path, const std::optional<runtime::DeviceInfo>& device) const;
  /// What no output may replace: `paths`, the files that belong beside a `.cl` among them, and the records.
  std::vector<std::filesystem::path> inputs(std::vector<std::filesystem::path> paths) const;
};

/// Writes warnings and notes to standard error.
void print_diagnostics(const Source& source, const ir::Diagnostics& diagnostics);

/// Whether `path` names OpenCL source, and not TIR.
bool is_opencl_path(const std::string& path);

}  // namespace tir2cl::driver
