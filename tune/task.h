#pragma once

#include <functional>
#include <map>
#include <optional>

#include "runtime/program.h"
#include "support/error.h"
#include "tune/records.h"
#include "tune/testbed.h"

namespace tir2cl::tune {

/// What the search of one function starts from.
struct Task {
  const ir::Function& function;
  /// The function as it compiles without tuning, which is the time to beat.
  runtime::Program plain;
  /// With the target that candidates keep to.
  Toolchain toolchain;
  verify::ReferenceOptions reference;
  /// As `codegen::Options::float16`.
  bool float16 = false;
  /// The sizes and integer scalars that the user has settled. The others are timed at typical values.
  std::map<std::string, int64_t> sizes;
  /// The time for this function, and the budget that the user gave, of which that may be more or less.
  double seconds = 0;
  double budget = 0;
  /// No other function will be tuned on these workers.
  bool is_last = false;
  /// The most candidates to try, with those of earlier searches; 0 for no limit.
  size_t trials = 0;
  /// Gives the latest record of the kernel that has this key, if there is one.
  std::function<std::optional<KernelRecord>(const std::string&)> find_record;
  /// Whether a candidate suits the target in ways that the device at hand cannot show. Any thread may call it.
  std::function<bool(const runtime::Program&)> suits_target;
  std::function<bool()> cancelled;
  /// Is given the share of the time that has passed, and the best speed-up so far if that is known.
  std::function<void(double, std::optional<double>)> progress;
};

/// How far the results of the plain compile and of the winner lie from `float64`, beside the size of the values.
struct Errors {
  double plain = 0;
  double tuned = 0;
  /// How many elements were compared.
  size_t elements = 0;
};

/// Where a search stood after one candidate.
struct Milestone {
  /// Since the search of the function began.
  double seconds = 0;
  size_t tried = 0;
  /// The sum of each searched kernel's best time so far. The cost model stands in for a kernel that has none yet.
  double microseconds = 0;
};

/// What one launch of a winner does.
struct ScheduledKernel {
  ir::Location location;
  /// As `ir::Kernel::layer`.
  std::string layer;
  /// In words. Empty if the kernel was not searched.
  std::string schedule;
};

struct Outcome {
  /// Kernel time per call in microseconds; both 0 if the time ran out before the function was checked.
  double plain_time = 0;
  double tuned_time = 0;
  /// Nothing without a winner, or if the interpreter did not give the precise results in time.
  std::optional<Errors> errors;
  size_t tried = 0;
  /// Of those tried: gave wrong results or failed the exact test; or failed to build or run, crashed or hung.
  size_t wrong = 0;
  size_t failed = 0;
  /// The kernels after fusion, and how many of those are stages, whose schedules are searched.
  size_t kernels = 0;
  size_t raised = 0;
  /// The winner, to be compiled at -O1. Empty if nothing beat the plain compile.
  std::string tir;
  /// The winner's launches in order, with those of the set-up and of every branch, but none in a loop of the host.
  std::vector<ScheduledKernel> schedules;
  std::vector<Milestone> progress;
  /// What became of each kernel.
  ir::Diagnostics notes;
  /// What the user should know whether or not they asked for notes: that the time ran out.
  ir::Diagnostics warnings;
  /// The symbolic sizes that the two times are for.
  std::map<std::string, int64_t> sizes;
  /// The search has nothing left to try, so more time would not help.
  bool is_complete = false;
  /// The search was ended by its time, and not by the number of trials or by the user.
  bool has_used_its_time = false;
  /// For each kernel of which something new was measured. Their origins are left to the caller.
  std::vector<KernelRecord> records;
};

/// The function has no defined result on its inputs, so there is nothing to hold candidates to.
struct Undefined : InputError {
  explicit Undefined(ir::Diagnostics diagnostics)
      : InputError("the function is faulty"), diagnostics(std::move(diagnostics)) {}
  ir::Diagnostics diagnostics;
};

}  // namespace tir2cl::tune
