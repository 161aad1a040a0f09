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

namespace tir2cl::driver {

struct TuneOptions {
  /// Those of the plain compile, which is the time to beat. Its target counts only with `keeps_to_target`.
  CompileOptions compile;
  /// Several share out the functions, and should be of one model.
  std::vector<runtime::DeviceOptions> devices{{}};
  /// For each function. The search ends sooner once it stops gaining.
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

struct TuneResult {
  std::string function;
  std::string device;
  /// Kernel time per call in microseconds; both 0 if the function was not reached.
  double plain_time = 0;
  double tuned_time = 0;
  size_t tried = 0;
  /// Of those tried: gave wrong results or failed the exact test; or failed to build or run, crashed or hung.
  size_t wrong = 0;
  size_t failed = 0;
  bool is_from_records = false;
  /// The winner, to be compiled at -O1. Empty if nothing beat the plain compile.
  std::string tir;
  /// What became of each kernel.
  ir::Diagnostics notes;
  /// What the user should know whether or not they asked for notes: where a NaN no longer spreads, or time ran out.
  ir::Diagnostics warnings;
  bool is_half_emulated = false;
  /// The symbolic sizes that it was timed at.
  std::map<std::string, int64_t> sizes;
  /// The search has nothing left to try, so more time would not help.
  bool is_complete = false;
  /// What a later search needs in order to go on from here.
  std::string history;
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

/// Searches equivalent kernels on the device. Each is checked against the reference interpreter before it is timed, and
/// a winner is given only once the exact test has proved it. `monitor.progress` counts in hundredths of a function.
/// When it cancels, the best so far is given, and nothing thrown.
Tuned tune(const Source& source, const TuneOptions& options = {}, const Monitor& monitor = {});

}  // namespace tir2cl::driver
