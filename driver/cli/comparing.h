#pragma once

#include <string>
#include <vector>

#include "driver/check/implementation.h"
#include "driver/cli/option_groups.h"
#include "driver/cli/program_flags.h"
#include "verify/comparison/reference.h"

// What `check`, `diff` and `bench` have in common.
namespace tir2cl::driver {

/// --rtol, --atol and --while-limit.
struct ReferenceFlags {
  verify::ToleranceOverrides tolerance;
  double while_seconds = ir::interpreter::Options().while_seconds;

  void declare(Options& options);
  verify::ReferenceOptions options(verify::InputOptions inputs, const DeviceFlags& device) const;
};

/// --args.
struct ArgumentFlag {
  std::string path;

  void declare(Options& options);
  /// Replaces the implementation's own argument file, if the flag is given.
  Implementation apply(Implementation implementation) const;
};

/// Reads TIR, or OpenCL with the TIR at `tir_path` if that is not empty. Prints the front end's warnings.
Implementation read_implementation(const ProgramFlags& flags, const std::string& path,
                                   const std::string& tir_path = {});

/// The values of --in, --size and --seed. Throws UsageError for --in where there are several functions.
verify::InputOptions input_options(const InputFlags& flags, const Implementation& implementation);

/// The parameters of the only function. Throws UsageError, which names `option`, if there are several.
runtime::FunctionPlan only_function(const Implementation& implementation, const std::string& option);

/// Every device that the flags name, or a null one for the interpreter.
std::vector<DevicePtr> open_devices(const DeviceFlags& flags);

}  // namespace tir2cl::driver
