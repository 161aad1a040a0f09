#pragma once

#include <optional>
#include <string>

#include "driver/cli/command.h"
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

  void declare(Options& options);
  /// Reads a `.cl` file and its plan, or compiles TIR for `device`, or without one for an Adreno.
  /// With --function, the plan holds only that one.
  LoadedProgram load(const std::string& path, const std::optional<runtime::DeviceInfo>& device) const;
};

/// Whether `path` names OpenCL source, and not TIR.
bool is_opencl_path(const std::string& path);

}  // namespace tir2cl::driver
