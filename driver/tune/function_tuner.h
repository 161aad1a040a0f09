#pragma once

#include <memory>
#include <vector>

#include "driver/tune/tune.h"

namespace tir2cl::driver {

/// Connections to one device, each with its own process, so that a driver that crashes or hangs costs one candidate.
class Workers {
 public:
  Workers(std::shared_ptr<runtime::Device> first, runtime::DeviceOptions options, size_t jobs);

  size_t size() const { return devices_.size(); }

  /// Opens the connection on first use. Different workers may be asked for from different threads.
  const std::shared_ptr<runtime::Device>& operator[](size_t worker);

 private:
  runtime::DeviceOptions options_;
  std::vector<std::shared_ptr<runtime::Device>> devices_;
};

/// What one search starts from.
struct TuneTask {
  const Source& source;
  const ir::Function& function;
  /// With the target that candidates keep to.
  CompileOptions compile;
  verify::ReferenceOptions reference;
  double seconds = 0;
  /// 0 for no limit.
  size_t trials = 0;
  /// From an earlier search of the function.
  std::string history;
};

/// `progress` is given the share of the time that has passed, and the best speed-up so far.
TuneResult tune_function(const TuneTask& task, Workers& workers, const std::function<bool()>& cancelled,
                         const std::function<void(double, double)>& progress);

}  // namespace tir2cl::driver
