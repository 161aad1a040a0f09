#include "tune/workers.h"

#include <algorithm>
#include <thread>

#include "runtime/remote/tracker.h"
#include "support/error.h"
#include "support/parallel.h"

namespace tir2cl::tune {
namespace {

constexpr size_t kRemoteJobs = 3;
constexpr size_t kMostJobs = 16;
constexpr double kRequestSeconds = 30;
constexpr double kClosingSeconds = 0.07;
/// A driver starts and closes its processes one at a time, so a short search is better off with fewer.
constexpr double kJobsPerSecond = 2;
/// One failed start does not show that the device is full.
constexpr int kAttempts = 2;

}  // namespace

Workers::Workers(std::shared_ptr<runtime::Device> first, runtime::DeviceOptions options, size_t jobs, double seconds)
    : options_(std::move(options)), devices_{std::move(first)} {
  // On a CPU device, a build would slow down the kernel that is being timed.
  const size_t usual =
      !devices_[0]->info().is_gpu ? 1
      : options_.remote.empty()
          ? std::min(core_count(), static_cast<size_t>(std::clamp<double>(seconds * kJobsPerSecond, 1, kMostJobs)))
          : kRemoteJobs;
  // Each connection through a tracker would lease another phone.
  devices_.resize(runtime::remote::is_tracker(options_.remote) ? 1 : jobs != 0 ? jobs : usual);
  failures_.resize(devices_.size());
  options_.timeout_seconds = std::min(options_.timeout_seconds, kRequestSeconds);
}

Workers::~Workers() {
  std::vector<std::jthread> closing;
  closing.reserve(devices_.size());
  for (auto& device : devices_) closing.emplace_back([&device] { device.reset(); });
}

double Workers::closing_seconds() const { return kClosingSeconds * static_cast<double>(devices_.size()); }

const std::shared_ptr<runtime::Device>& Workers::operator[](size_t worker) {
  while (!devices_[worker] && failures_[worker] < kAttempts) {
    try {
      devices_[worker] = runtime::open_device(options_);
    } catch (const DeviceError&) {
      ++failures_[worker];
    }
  }
  return devices_[worker];
}

}  // namespace tir2cl::tune
