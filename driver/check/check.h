#pragma once

#include <optional>
#include <string>
#include <vector>

#include "driver/check/implementation.h"
#include "driver/check/layers.h"
#include "verify/comparison/reference.h"
#include "verify/comparison/witness.h"

namespace tir2cl::driver {

struct CheckResult;

struct CheckOptions {
  verify::ReferenceOptions reference;
  /// Outputs from elsewhere, for the same inputs. An entry per parameter, or empty.
  std::vector<std::optional<runtime::Tensor>> expect;
  /// If set, it gets each result as soon as that and all before it are known. Calls do not overlap.
  std::function<void(const CheckResult&)> on_result = {};
};

/// The first kernel after which the device's memory is not the interpreter's.
struct Culprit {
  std::string kernel;
  /// In the TIR.
  ir::Location location;
  /// Of the parameter or temporary that it gets wrong.
  verify::ParamComparison comparison;
};

struct CheckResult {
  enum Status : uint8_t {
    Passed,
    /// It does not compile, or the sanitiser found an error. The device was not tried.
    Faulty,
    /// The device disagrees with the interpreter, or with `expect`.
    Mismatch,
    DeviceFailed,
    /// Nothing is known to be wrong, but the inputs that were made up cannot show that the function is right.
    NeedsInputs,
  };
  std::string function;
  Status status = Passed;
  DeviceName device;
  /// From the sanitiser or the compiler.
  ir::Diagnostics diagnostics;
  /// What went wrong, where that has no place in the TIR.
  std::string error;
  verify::ChosenSizes chosen_sizes;
  /// Each output in each trial, up to the first trial that fails.
  verify::Comparisons comparisons;
  /// With `CheckOptions::expect`.
  verify::Comparisons expectations;
  std::optional<Culprit> culprit;
  /// After a mismatch with the interpreter: whether the same kernels are right with the driver's optimiser off.
  std::optional<bool> is_right_unoptimised;
  /// The input that showed a mismatch, if that took a search. Only kernels that were not compiled here get one.
  std::optional<verify::Witness> witness;
  std::optional<verify::NeededInputs> needed_inputs;
  double seconds = 0;
  /// For a model that ran on a device.
  std::optional<LayerReport> layers = {};
};

/// Runs each function in the interpreter and on one of `devices`, and compares. A null device runs the sanitiser alone.
/// A function's faults are in its result; given inputs that do not fit throw InputError.
std::vector<CheckResult> check(const Implementation& implementation, std::span<const DevicePtr> devices,
                               const CheckOptions& options = {}, const Monitor& monitor = {});

}  // namespace tir2cl::driver
