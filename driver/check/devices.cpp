#include "driver/check/devices.h"

#include <algorithm>
#include <atomic>
#include <mutex>

#include "support/parallel.h"

namespace tir2cl::driver {

DeviceName name_of(const DevicePtr& device) {
  return device ? DeviceName{device->info().name, device->info().driver} : DeviceName{"reference", ""};
}

void share_out(std::span<const std::string> names, std::span<const DevicePtr> devices, const Monitor& monitor,
               const std::function<void(size_t, const DevicePtr&)>& work) {
  std::atomic<size_t> next = 0;
  std::mutex mutex;
  size_t done = 0;
  const auto serve = [&](size_t device) {
    try {
      for (size_t i = next++; i < names.size(); i = next++) {
        monitor.poll();
        work(i, devices[device]);
        const std::lock_guard lock(mutex);
        if (monitor.progress) monitor.progress(++done, names.size(), names[i]);
      }
    } catch (...) {
      next = names.size();
      throw;
    }
  };
  const size_t workers = std::min(devices.size(), names.size());
  parallel_for(workers, serve, workers);
}

}  // namespace tir2cl::driver
