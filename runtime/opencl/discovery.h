#pragma once

#include <string_view>
#include <vector>

#include "runtime/device.h"
#include "runtime/opencl/api.h"

namespace tir2cl::runtime::opencl {

/// Every available device of OpenCL 1.2 or later. Throws DeviceError if there is none.
std::vector<cl_device_id> all_devices();

DeviceInfo describe_device(cl_device_id device);

/// The description of each of `all_devices`.
std::vector<DeviceInfo> describe_devices();

/// The device that `DeviceOptions::name` selects.
cl_device_id find_device(std::string_view name);

}  // namespace tir2cl::runtime::opencl
