#pragma once

#include <optional>
#include <string>
#include <vector>

#include "driver/check/implementation.h"
#include "driver/check/reference.h"
#include "driver/check/timing.h"

namespace tir2cl::driver {

struct DiffOptions {
  ReferenceOptions reference;
  /// No time is taken if `timing.seconds` is 0.
  TimingOptions timing;
};

struct DiffResult {
  enum Verdict : uint8_t {
    /// Bit for bit, on every input tried.
    Identical,
    WithinRounding,
    Different,
    /// The sanitiser shows that a side has no defined result, such as through a race or an endless loop.
    Undefined,
  };
  std::string function;
  Verdict verdict = Identical;
  DeviceName device;
  /// What the sanitiser says of each side's TIR. Warnings are left out unless only the new side has them.
  ir::Diagnostics old_diagnostics, new_diagnostics;
  ChosenSizes chosen_sizes;
  /// Each output in each trial, with the old side's values as the expected ones.
  Comparisons comparisons;
  /// Only if the sides agree, and ran on a device.
  std::optional<SpeedRatio> speed;

  bool agrees() const { return verdict == Identical || verdict == WithinRounding; }
};

/// Runs the same inputs through both sides on one of `devices`, compares the outputs, and races those that agree.
/// Two lone functions are compared whatever they are called. Otherwise functions pair up by name, and a pair that
/// compiles to the same kernels and launches is left out. Throws InputError if names or parameters do not match.
std::vector<DiffResult> diff(const Implementation& old_side, const Implementation& new_side,
                             std::span<const DevicePtr> devices, const DiffOptions& options = {},
                             const Monitor& monitor = {});

}  // namespace tir2cl::driver
