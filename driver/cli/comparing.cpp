#include "driver/cli/comparing.h"

#include <fmt/core.h>

#include "driver/check/request.h"
#include "driver/cli/terminal.h"

namespace tir2cl::driver {

void ReferenceFlags::declare(Options& options) {
  options.push_back({"--rtol", "X",
                     "The relative tolerance; the default depends on the dtype and the length of the sums",
                     &tolerance.rtol});
  options.push_back({"--atol", "X", "The absolute tolerance; the default is --rtol times a typical output's magnitude",
                     &tolerance.atol});
  options.push_back(
      {"--while-limit", "SECONDS", "The time limit for each `while` loop in the interpreter", &while_seconds});
}

verify::ReferenceOptions ReferenceFlags::options(verify::InputOptions inputs, const DeviceFlags& device) const {
  return {std::move(inputs), tolerance, {.while_seconds = while_seconds, .timeout_seconds = device.seconds()}};
}

void ArgumentFlag::declare(Options& options) {
  options.push_back(
      {"--args", "FILE", "A JSON file of sizes, inputs and accepted data races; by default NAME.args.json", &path});
}

Implementation ArgumentFlag::apply(Implementation implementation) const {
  if (!path.empty()) implementation.arguments = ArgumentFile::load(path);
  return implementation;
}

runtime::FunctionPlan only_function(const Implementation& implementation, const std::string& option) {
  const std::vector<std::string> names = implementation.names();
  if (names.size() != 1)
    throw UsageError(
        fmt::format("`{}` is for one function, and there are {}; choose with --function", option, names.size()));
  return implementation.params(names[0]);
}

verify::InputOptions input_options(const InputFlags& flags, const Implementation& implementation) {
  verify::InputOptions options{.sizes = flags.bindings(), .seed = static_cast<uint64_t>(flags.seed)};
  if (!flags.inputs.empty() || !flags.weights.empty() || implementation.names().size() == 1) {
    options.given = flags.given(only_function(implementation, flags.inputs.empty() ? "--weights" : "--in"),
                                implementation.source.name);
  }
  if (!options.sizes.empty()) require_sizes(implementation.signatures(), options.sizes);
  return options;
}

std::vector<DevicePtr> open_devices(const DeviceFlags& flags) {
  if (flags.is_reference()) return {nullptr};
  std::vector<DevicePtr> devices;
  for (const runtime::DeviceOptions& options : flags.all()) devices.push_back(runtime::open_device(options));
  return devices;
}

Implementation read_implementation(const ProgramFlags& flags, const std::string& path, const std::string& tir_path) {
  const CompileOptions options = flags.compile_options();
  const auto tir = [&] { return tir_path.empty() ? std::nullopt : std::optional(read_source(tir_path)); };
  Implementation implementation =
      is_opencl_path(path) ? from_opencl(path, tir(), options) : from_tir(read_source(path), options);
  implementation.targets_device = flags.target.empty();
  print_diagnostics(implementation.source, implementation.warnings);
  return implementation;
}

}  // namespace tir2cl::driver
