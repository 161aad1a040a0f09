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
  return opencl::describe_devices();
}

}  // namespace tir2cl::runtime
