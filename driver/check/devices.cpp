#include "driver/check/devices.h"

#include <algorithm>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <numeric>
#include <optional>

#include "driver/check/layers.h"
#include "support/parallel.h"

namespace tir2cl::driver {
namespace {

/// The work that waits for a device. What a lost device had in hand comes back, so an idle device waits for the others.
class Queue {
 public:
  explicit Queue(size_t count) : waiting_(count), losses_(count) { std::iota(waiting_.begin(), waiting_.end(), 0); }

  std::optional<size_t> take() {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return !waiting_.empty() || is_over(); });
    if (is_over()) return std::nullopt;
    const size_t item = waiting_.front();
    waiting_.pop_front();
    return item;
  }

  /// Calls of `report` do not overlap.
  void finish(const std::function<void(size_t done)>& report) {
    const std::lock_guard lock(mutex_);
    changed_.notify_all();
    report(++done_);
  }

  /// False if no device is left, or if the item has cost so many connections that it is the likely cause.
  bool give_back(size_t item, bool retires_device, size_t devices) {
    constexpr int kMostLosses = 3;
    const std::lock_guard lock(mutex_);
    retired_ += retires_device ? 1 : 0;
    losses_[item] += retires_device ? 0 : 1;
    is_abandoned_ |= retired_ == devices || losses_[item] == kMostLosses;
    waiting_.push_front(item);
    changed_.notify_all();
    return !is_abandoned_;
  }

  void abandon() {
    const std::lock_guard lock(mutex_);
    is_abandoned_ = true;
    changed_.notify_all();
  }

 private:
  bool is_over() const { return is_abandoned_ || done_ == losses_.size(); }

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<size_t> waiting_;
  std::vector<int> losses_;
  size_t done_ = 0;
  size_t retired_ = 0;
  bool is_abandoned_ = false;
};

}  // namespace

DeviceName name_of(const DevicePtr& device) {
  return device ? DeviceName{device->info().name, device->info().driver} : DeviceName{"reference", ""};
}

bool emulates_half(const runtime::FunctionPlan& function, const runtime::DeviceInfo& device) {
  return !device.has_native_half() && holds_half(function);
}

void share_out(std::span<const std::string> names, std::span<const DevicePtr> devices, const Monitor& monitor,
               const std::function<void(size_t, const DevicePtr&)>& work, const std::function<void(size_t)>& deliver) {
  Queue queue(names.size());
  std::vector<bool> is_done(names.size());
  size_t delivered = 0;
  const auto serve = [&](size_t device) {
    while (const std::optional<size_t> item = queue.take()) {
      try {
        monitor.poll();
        work(*item, devices[device]);
        queue.finish([&](size_t done) {
          if (monitor.progress) monitor.progress(done, names.size(), names[*item]);
          is_done[*item] = true;
          while (deliver && delivered < names.size() && is_done[delivered]) deliver(delivered++);
        });
      } catch (const runtime::DeviceLost& error) {
        if (!queue.give_back(*item, error.is_for_good, devices.size())) throw;
        if (error.is_for_good) return;
      } catch (...) {
        queue.abandon();
        throw;
      }
    }
  };
  if (!names.empty()) parallel_for(devices.size(), serve, devices.size());
}

}  // namespace tir2cl::driver
