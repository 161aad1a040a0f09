#pragma once

#include <string>
#include <vector>

#include "driver/check/implementation.h"
#include "runtime/plan/packing.h"
#include "tune/timing.h"
#include "verify/inputs/inputs.h"

namespace tir2cl::driver {

struct BenchOptions {
  verify::InputOptions inputs;
  tune::TimingOptions timing;
  /// For the runs of the interpreter that find valid indices.
  ir::interpreter::Options interpreter;
};

/// One step of the plan. A host loop may launch it several times in a call; then its times are their sums.
struct KernelBench {
  std::string kernel;
  /// In the TIR, or 0.
  uint32_t line = 0;
  /// Of its first launch.
  std::vector<uint64_t> global, local;
  size_t launches = 0;
  /// In microseconds per call.
  tune::Spread time;
  /// Of the sum of all kernels' medians, from 0 to 1.
  double share = 0;
  /// 0 where the plan has no estimate.
  double gflops = 0;
  double gigabytes_per_second = 0;
  /// In a model, the call that it came from.
  std::string layer = {};
};

/// All the calls of one TIR function in a model. A kernel that fuses several calls counts for one of them.
struct LayerBench {
  std::string function;
  size_t calls = 0;
  size_t launches = 0;
  /// Of all the calls together, in microseconds.
  double time = 0;
  double share = 0;
  double gflops = 0;
};

/// What is measured only of a model, or of a function with constants.
struct ModelBench {
  /// One call by the wall clock of the device's machine, from the upload of its inputs to the arrival of its results.
  tune::Spread wall_time;
  /// The time within a call for which the device is idle between two kernels.
  double gaps = 0;
  size_t set_up_launches = 0;
  runtime::MemoryUse memory;
  /// The slowest comes first. Empty for a lone function.
  std::vector<LayerBench> layers;
};

/// A launch on the device's clock, in microseconds.
struct TraceEvent {
  /// A position in `BenchResult::kernels`.
  size_t kernel = 0;
  double start = 0;
  double duration = 0;
};

struct BenchResult {
  std::string function;
  DeviceName device;
  verify::ChosenSizes chosen_sizes;
  std::vector<KernelBench> kernels;
  /// Kernel time per call, in microseconds.
  tune::Spread time;
  size_t calls = 0;
  /// The launches of the first few calls that were timed.
  std::vector<TraceEvent> trace;
  bool is_half_emulated = false;
  std::optional<ModelBench> model = {};
};

/// Times each function on one of `devices`, which should all differ. The slowest comes first.
std::vector<BenchResult> bench(const Implementation& implementation, std::span<const DevicePtr> devices,
                               const BenchOptions& options = {}, const Monitor& monitor = {});

}  // namespace tir2cl::driver
