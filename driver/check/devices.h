#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>

#include "runtime/device.h"
#include "runtime/plan/plan.h"
#include "support/monitor.h"

namespace tir2cl::driver {

/// Null stands for the reference interpreter.
using DevicePtr = std::shared_ptr<runtime::Device>;

/// Where a result comes from.
struct DeviceName {
  std::string name;
  std::string driver;
};

DeviceName name_of(const DevicePtr& device);

/// Whether the function has `float16` tensors and the device computes those in `float`.
bool emulates_half(const runtime::FunctionPlan& function, const runtime::DeviceInfo& device);
inline constexpr std::string_view kEmulatedHalfCaveat =
    "this device emulates float16, so these times say little about a phone's";

/// Calls `work` once for each name, with its position and whichever device is free. A device that is listed twice
/// takes two at a time. If `work` throws DeviceLost, it is called again for that name, with a device that is left.
/// `deliver`, if set, is called with each position in turn, as soon as the work for it and for all before it is done.
void share_out(std::span<const std::string> names, std::span<const DevicePtr> devices, const Monitor& monitor,
               const std::function<void(size_t, const DevicePtr&)>& work,
               const std::function<void(size_t)>& deliver = {});

}  // namespace tir2cl::driver
