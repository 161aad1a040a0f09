#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/device.h"

// Finding the build of the runner that suits a machine, beside this program or on the PATH. Both throw DeviceError.
namespace tir2cl::runtime::remote {

/// The program for a machine such as `android-aarch64`, or for this one if `machine` is empty.
std::filesystem::path find_runner(const DeviceOptions& options, std::string_view machine = {});

/// Each build of the runner as a library, for a server of TVM's to try in turn.
std::vector<std::string> find_runner_libraries();

}  // namespace tir2cl::runtime::remote
