#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>

#include "driver/check/monitor.h"
#include "runtime/device.h"

namespace tir2cl::driver {

/// Null stands for the reference interpreter.
using DevicePtr = std::shared_ptr<runtime::Device>;

/// Where a result comes from.
struct DeviceName {
  std::string name;
  std::string driver;
};

DeviceName name_of(const DevicePtr& device);

/// Calls `work` once for each name, with its position and whichever device is free. A device that is listed twice
/// takes two at a time.
void share_out(std::span<const std::string> names, std::span<const DevicePtr> devices, const Monitor& monitor,
               const std::function<void(size_t, const DevicePtr&)>& work);

}  // namespace tir2cl::driver
