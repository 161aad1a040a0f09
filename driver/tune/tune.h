#pragma once

#include <exception>
#include <filesystem>
#include <string>
#include <vector>

#include "driver/check/inputs.h"
#include "driver/check/monitor.h"
#include "driver/compile.h"
#include "runtime/device.h"

namespace tir2cl::driver {

struct TuneOptions {
  /// Those of the plain compile, which is the time to beat. Its target is replaced by the device's.
  CompileOptions compile;
  /// Several share out the functions, and should be of one model.
  std::vector<runtime::DeviceOptions> devices{{}};
  /// For each function. The search ends sooner once it stops gaining.
  double seconds = 20;
  /// The most candidates to try for each function; 0 for no limit.
  size_t trials = 0;
  /// How many processes build candidates at once; 0 chooses by the device.
  size_t jobs = 0;
  InputOptions inputs;
  /// If set, results are added to this file, and functions that it has already are not tuned again.
  std::filesystem::path records;
};

struct TuneResult {
  std::string function;
  std::string device;
  /// Kernel time per call in microseconds; both 0 if the function was not reached.
  double plain_time = 0;
  double tuned_time = 0;
  size_t tried = 0;
  /// Of those tried: gave wrong results; or failed to build or run, crashed or hung.
  size_t wrong = 0;
  size_t failed = 0;
  bool is_from_records = false;
  /// The winner, to be compiled at -O1. Empty if nothing beat the plain compile.
  std::string tir;
  /// What became of each kernel.
  ir::Diagnostics notes;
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

/// Searches equivalent kernels on the device. Each is checked against the reference interpreter before it is timed.
/// `monitor.progress` counts in hundredths of a function. When it cancels, the best so far is given, and nothing
/// thrown.
Tuned tune(const Source& source, const TuneOptions& options = {}, const Monitor& monitor = {});

}  // namespace tir2cl::driver
