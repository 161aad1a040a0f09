#pragma once

#include <exception>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "driver/check/argument_file.h"
#include "driver/compile.h"
#include "runtime/device.h"
#include "support/monitor.h"
#include "tune/task.h"

namespace tir2cl::driver {

struct TuneOptions {
  /// Those of the plain compile, which is the time to beat. Its target counts only with `keeps_to_target`.
  CompileOptions compile;
  /// Several share out the functions, and should be of one model.
  std::vector<runtime::DeviceOptions> devices{{}};
  /// For each function on average: those that take longest get most. A search ends sooner once it stops gaining.
  double seconds = 20;
  /// The most candidates to try for each function; 0 for no limit.
  size_t trials = 0;
  /// How many processes build candidates at once; 0 chooses by the device.
  size_t jobs = 0;
  verify::InputOptions inputs;
  /// If set, results are added to this file, and functions that it has already are not tuned again.
  std::filesystem::path records;
  /// Whether candidates keep to the limits of `compile`'s target as well as the device's, and the result is for it.
  bool keeps_to_target = false;
  /// By default, the one beside the source.
  std::optional<ArgumentFile> arguments;
};

struct TuneResult : tune::Outcome {
  std::string function;
  /// Empty if the function was not reached.
  std::string device;
  bool is_from_records = false;
  bool is_half_emulated = false;
};

struct Tuned {
  /// Each function's winner, or else its plain compile.
  Compiled compiled;
  /// The same as TIR.
  std::string tir;
  std::vector<TuneResult> results;
  bool was_interrupted = false;
  /// What ended the search after some function was finished, for the caller to throw once it has saved the results.
  std::exception_ptr failure;
};

/// Searches equivalent kernels on the device. A winner is given only once its results were checked and
/// the exact test has proved it. `monitor.progress` counts in hundredths of a function.
/// When it cancels, the best so far is given, and nothing thrown.
Tuned tune(const Source& source, const TuneOptions& options = {}, const Monitor& monitor = {});

}  // namespace tir2cl::driver
