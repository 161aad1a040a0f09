#pragma once

#include <cstdint>

#include "driver/check/devices.h"

namespace tir2cl::driver::html {

/// The best rates that two small kernels reach on a device.
struct Roofs {
  /// Of multiply-adds in `float32`, each of which counts as two operations.
  double gflops = 0;
  /// Read and written by a copy of `copied_bytes`.
  double gigabytes_per_second = 0;
  int64_t copied_bytes = 0;
};

/// Takes a fraction of a second, and the time to build four small programs. Throws DeviceError.
Roofs measure_roofs(const DevicePtr& device, const Monitor& monitor);

}  // namespace tir2cl::driver::html
