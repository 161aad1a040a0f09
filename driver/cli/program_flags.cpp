#include "driver/cli/program_flags.h"

#include <filesystem>

#include "support/error.h"

namespace tir2cl::driver {
namespace {

/// TVM's own kernels read a little past the end of their weights, and need zeros there.
constexpr size_t kPaddingForForeignKernels = 16384;

}  // namespace

bool is_opencl_path(const std::string& path) { return std::filesystem::path(path).extension() == ".cl"; }

void ProgramFlags::declare(Options& options) {
  options.push_back({"--function", "NAME", "One function of a file that has several", &function});
  options.push_back({"--build-options", "TEXT", "Options for the driver's compiler", &build_options});
}

LoadedProgram ProgramFlags::load(const std::string& path, const std::optional<runtime::DeviceInfo>& /*device*/) const {
  if (!is_opencl_path(path)) throw UsageError("this build runs only .cl files");
  LoadedProgram loaded{runtime::load_program(path), {.padding = kPaddingForForeignKernels}};
  runtime::Plan& plan = loaded.program.plan;
  if (!function.empty()) plan.functions = {runtime::find_function(plan, function)};
  if (!build_options.empty()) plan.build_options = build_options;
  return loaded;
}

}  // namespace tir2cl::driver
