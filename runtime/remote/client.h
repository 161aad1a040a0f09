#pragma once

#include <chrono>
#include <memory>
#include <vector>

#include "runtime/device.h"

// The functions of device.h, for a driver that is in another process.
namespace tir2cl::runtime::remote {

/// `launcher` goes before a local runner's path in its command, as in `env NAME=VALUE`.
std::shared_ptr<Device> open_device(const DeviceOptions& options, std::vector<std::string> launcher = {});

std::vector<DeviceInfo> list_devices(const DeviceOptions& options);

/// Has a build that is not done by `end` fail as one that hangs does. It does nothing to a device in this process.
void limit_builds(Device& device, std::chrono::steady_clock::time_point end);

}  // namespace tir2cl::runtime::remote
