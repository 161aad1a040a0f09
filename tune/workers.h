#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "runtime/device.h"

namespace tir2cl::tune {

/// Connections to one device, each with its own process, so that a driver that crashes or hangs costs one candidate.
class Workers {
 public:
  /// `jobs` is the number of connections, or 0 to choose by the device and the `seconds` that all searches have.
  Workers(std::shared_ptr<runtime::Device> first, runtime::DeviceOptions options, size_t jobs, double seconds);

  Workers(const Workers&) = delete;
  /// Closes the connections side by side, since a GPU's driver takes a while over each.
  ~Workers();

  /// About how long that takes.
  double closing_seconds() const;

  size_t size() const { return devices_.size(); }

  /// Opens the connection on first use, and gives null if the device allows no more connections.
  /// Different workers may be asked for from different threads.
  const std::shared_ptr<runtime::Device>& operator[](size_t worker);

  /// To be held while kernels run, so that nothing disturbs a measurement.
  std::mutex& turn() { return turn_; }

 private:
  runtime::DeviceOptions options_;
  std::vector<std::shared_ptr<runtime::Device>> devices_;
  /// For each worker, how often its connection has failed to open.
  std::vector<int> failures_;
  std::mutex turn_;
};

}  // namespace tir2cl::tune
