#include "runtime/remote/runners.h"

#include <fmt/core.h>

#include <cstdlib>

#include "runtime/remote/process.h"

namespace tir2cl::runtime::remote {
namespace {

namespace fs = std::filesystem;

/// The system and processor that this build runs on, in the words of the bootstrap.
constexpr std::string_view kOwnMachine = TIR2CL_MACHINE;

fs::path own_folder() {
  std::error_code ignored;
  return fs::read_symlink("/proc/self/exe", ignored).parent_path();
}

std::optional<fs::path> find_beside(const std::string& name) {
  return find_program(name, {own_folder(), own_folder() / "../bin"});
}

std::string chosen_runner() {
  const char* chosen = std::getenv("TIR2CL_RUNNER");
  return chosen != nullptr ? chosen : "";
}

[[noreturn]] void refuse(std::string_view name) {
  throw DeviceError(fmt::format("there is no `{}` in `{}` or on the PATH\nhelp: docs/remotes.md says how to build it",
                                name, own_folder().string()));
}

}  // namespace

fs::path find_runner(const DeviceOptions& options, std::string_view machine) {
  if (!options.runner.empty()) return options.runner;
  if (!machine.empty()) {
    if (!chosen_runner().empty()) return chosen_runner();
    const std::string name = fmt::format("tir2cl-runner-{}", machine);
    if (const std::optional<fs::path> found = find_beside(name)) return *found;
    if (machine != kOwnMachine) refuse(name);
  }
  if (const std::optional<fs::path> found = find_beside("tir2cl-runner")) return *found;
  refuse("tir2cl-runner");
}

std::vector<std::string> find_runner_libraries() {
  if (!chosen_runner().empty()) return {fs::path(chosen_runner()).replace_extension(".so")};
  std::vector<std::string> libraries;
  for (const char* suffix : {"-android-aarch64", "-linux-aarch64", "-linux-x86_64", ""}) {
    if (const auto found = find_beside(fmt::format("tir2cl-runner{}.so", suffix))) libraries.push_back(*found);
  }
  if (libraries.empty()) refuse("tir2cl-runner-android-aarch64.so");
  return libraries;
}

}  // namespace tir2cl::runtime::remote
