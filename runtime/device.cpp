#include "runtime/device.h"

#include "runtime/opencl/discovery.h"
#include "runtime/opencl/opencl_device.h"
#include "runtime/remote/client.h"

namespace tir2cl::runtime {

std::shared_ptr<Device> open_device(const DeviceOptions& options) {
  if (options.isolated || !options.remote.empty()) return remote::open_device(options);
  return OpenCLDevice::open(options.name);
}

std::vector<DeviceInfo> list_devices(const DeviceOptions& options) {
  if (options.isolated || !options.remote.empty()) return remote::list_devices(options);
  std::vector<DeviceInfo> devices;
  for (cl_device_id device : opencl::all_devices()) devices.push_back(opencl::describe_device(device));
  return devices;
}

}  // namespace tir2cl::runtime
