#include "driver/tune/function_tuner.h"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <mutex>
#include <numeric>

#include "codegen/pipeline.h"
#include "codegen/tune/trace.h"
#include "driver/check/timing.h"
#include "driver/records.h"
#include "driver/tune/proving.h"
#include "driver/tune/search.h"
#include "ir/print/printer.h"
#include "runtime/remote/tracker.h"
#include "runtime/text.h"
#include "support/parallel.h"
#include "verify/comparison/interpret.h"
#include "verify/comparison/reference.h"
#include "verify/widen.h"

namespace tir2cl::driver {
namespace {

using Clock = std::chrono::steady_clock;

// Shares of the time. What is left after the search lets running builds end, and the finalists race.
constexpr double kRecoveryShare = 0.4;
constexpr double kSearchShare = 0.85;
/// The interpreter and the recovery are stopped at this share of the time, plus a grace that lets a short search start.
constexpr double kLastShare = 1.05;
constexpr double kGraceSeconds = 2;
/// A proof runs two functions on fingerprints, each a little slower than the reference runs.
constexpr double kProofCost = 4;
constexpr size_t kFinalists = 4;
constexpr size_t kExplainedRejects = 3;
constexpr double kRequestSeconds = 30;

/// A candidate on a device, with the arguments of a trial loaded.
struct Loaded {
  runtime::Program program;
  runtime::Function function;
};

class FunctionTuner {
 public:
  FunctionTuner(const TuneTask& task, Workers& workers, const std::function<bool()>& cancelled,
                const std::function<void(double, double)>& progress)
      : task_(task),
        function_(task.function),
        workers_(workers),
        cancelled_(cancelled),
        progress_(progress),
        compile_(task.compile) {
    result_ = {function_.name, workers[0]->info().name};
    result_.history = task.history;
  }

  TuneResult run() {
    plain_ = compile(task_.source, {function_}, compile_).program;
    compile_.codegen.level = 1;
    compile_.codegen.explain = false;
    try {
      prepare();
      std::ranges::copy(search_->obstacles(), std::back_inserter(result_.notes));
      search_->replay(task_.history);
      do {
        parallel_for(
            workers_.size(), [&](size_t worker) { work(worker); }, workers_.size());
        result_.history = search_->history();
      } while (!decide());
      result_.is_complete = has_run_dry_ && !was_recovery_cut_ && !cancelled_();
    } catch (const Cancelled&) {
      if (cancelled_() && result_.tried == 0) throw;
      result_.warnings.push_back(
          {ir::Diagnostic::Warning, function_.location,
           "the time ran out while the interpreter checked this function, so it is compiled plainly",
           "a larger `--budget` goes on from what `--records` has kept"});
    }
    return result_;
  }

 private:
  double elapsed() const { return std::chrono::duration<double>(Clock::now() - start_).count(); }
  bool is_overdue() const { return elapsed() > task_.seconds * kLastShare + kGraceSeconds; }

  /// The reference results, the search space and the connections do not wait for each other.
  void prepare() {
    const auto poll = [&] {
      if (cancelled_()) throw Cancelled();
      if (elapsed() <= std::max(task_.seconds * kRecoveryShare, kGraceSeconds)) return;
      was_recovery_cut_ = true;
      throw codegen::NotRecoverable{"following it takes too much of the time"};
    };
    const size_t tasks = workers_.size() + 1;
    parallel_for(
        tasks,
        [&](size_t task) {
          if (task == 0) return check_plain();
          if (task > 1) return open(task - 1);
          search_.emplace(codegen::tuning_variants(function_, compile_.codegen, poll), task_.reference.inputs.seed);
        },
        tasks);
  }

  /// A device may allow fewer connections than were wanted, but one failed start does not show that.
  void open(size_t worker, bool may_retry = true) {
    try {
      workers_[worker];
    } catch (const DeviceError&) {
      if (may_retry) return open(worker, false);
      is_usable_[worker] = 0;
    }
  }

  ir::Diagnostics reasons_not_to_tune() const {
    ir::Diagnostics diagnostics = verify::diagnostics_of(reference_->outcome());
    if (const auto& needed = reference_->needed_inputs()) {
      diagnostics.push_back({ir::Diagnostic::Note, function_.location, needed->reason,
                             fmt::format("give `{}` with --in, or in an argument file",
                                         runtime::join(needed->names, "`, `", std::identity()))});
    }
    return diagnostics;
  }

  void check_plain() {
    verify::ReferenceOptions options = task_.reference;
    options.interpreter.cancelled = [this] { return cancelled_() || is_overdue(); };
    // The exact test sees to the formulas. Only in `float16` could a driver's wrong sum pass for rounding.
    options.tries_small_integers = verify::rounding_of(function_, 1).has_half_sums();
    const double before = elapsed();
    reference_.emplace(function_, options);
    if (reference_->outcome().failed()) throw CompileError(task_.source, reasons_not_to_tune());
    trials_ = reference_->trials();
    proof_seconds_ = kProofCost * (elapsed() - before) / static_cast<double>(trials_.size());
    for (const auto& [name, value] : trials_[0].arguments.bindings) {
      if (!is_float(value.dtype)) result_.sizes[name] = value.to_integer();
    }
    runtime::Function plain(workers_[0], plain_, {}, {.filler = kNaN});
    for (verify::Trial& trial : trials_) {
      std::vector<runtime::Tensor> actual = plain.run(trial.arguments);
      if (all_passed(reference_->compare(trial, actual))) continue;
      if (!all_passed(reference_->judge(trial, trial.expected, actual))) {
        throw InputError(
            fmt::format("`{}` gives wrong results on {} before any tuning\nhelp: `tir2cl check` shows where",
                        function_.name, result_.device));
      }
      // The function magnifies the device's own rounding, so candidates are held to what the device gives.
      trial.expected = std::move(actual);
    }
    result_.plain_time = result_.tuned_time = kernel_time(measure(plain, {0.02, 0.02}).back());
  }

  /// Compiles, builds and checks a candidate. One that fails in any way is counted, and gives nothing.
  std::optional<Loaded> load_checked(const Candidate& candidate, const std::function<ir::Function()>& make,
                                     size_t worker) {
    try {
      ir::Diagnostics ignored;
      runtime::Program program = codegen::generate(make(), {compile_.codegen, ignored}).program;
      program.plan.build_options = compile_.build_options;
      runtime::Function function(workers_[worker], program, {}, {.cache = false, .filler = kNaN});
      if (std::ranges::all_of(trials_, [&](const verify::Trial& trial) { return passes(function, trial); }))
        return Loaded{std::move(program), std::move(function)};
      reject(candidate, result_.wrong, "a candidate that gave wrong results");
    } catch (const InputError& error) {
      fail(candidate, error);
    } catch (const DeviceError& error) {
      fail(candidate, error);
    }
    return std::nullopt;
  }

  /// The first few are explained, since they point to a fault in the driver or in the compiler.
  void reject(const Candidate& candidate, size_t& counter, const std::string& subject) {
    const std::lock_guard lock(state_);
    if (++counter <= kExplainedRejects)
      std::ranges::move(search_->explain(candidate, subject), std::back_inserter(result_.notes));
  }

  /// To be called from a handler of `error`. A lost connection is no fault of the candidate, and is thrown on.
  void fail(const Candidate& candidate, const std::exception& error) {
    if (dynamic_cast<const runtime::DeviceLost*>(&error) != nullptr) throw;
    const std::string_view reason = error.what();
    reject(candidate, result_.failed, fmt::format("a candidate that failed ({})", reason.substr(0, reason.find('\n'))));
  }

  bool passes(runtime::Function& function, const verify::Trial& trial) {
    function.load(trial.arguments);
    {
      const std::lock_guard lock(device_);
      function.launch();
    }
    std::vector<runtime::Tensor> actual = trial.arguments.tensors;
    for (size_t i = 0; i < actual.size(); ++i) {
      if (function.plan().params[i].memory != runtime::MemoryKind::Scalar &&
          may_write(function.plan().params[i].access))
        function.read(i, actual[i].bytes);
    }
    if (all_passed(reference_->compare(trial, actual))) return true;
    // A candidate may add a long `float16` sum far more accurately than the function as written.
    return reference_->rounding().has_half_sums() &&
           all_passed(reference_->compare({.expected = precise(trial), .floats = trial.floats}, actual));
  }

  /// What `float64` gives for a trial, rounded to the parameters' types.
  verify::Tensors precise(const verify::Trial& trial) {
    const std::lock_guard lock(precise_mutex_);
    verify::Tensors& results = precise_[&trial];
    if (!results.empty()) return results;
    const verify::Tensors wide =
        verify::interpret_widened(verify::to_float64(function_), trial.arguments, interpreter_options());
    results = trial.expected;
    for (size_t param = 0; param < results.size(); ++param) {
      for (size_t i = 0, size = results[param].size(); i < size; ++i) results[param].set(i, wide[param].get(i));
    }
    return results;
  }

  /// After Ctrl-C the winner is still proved, or nothing of the search could be kept.
  ir::interpreter::Options interpreter_options() const {
    ir::interpreter::Options options = task_.reference.interpreter;
    options.cancelled = [this] { return is_overdue(); };
    return options;
  }

  /// The time of each kernel in one call.
  std::vector<double> time_kernels(Loaded& loaded) {
    std::unique_lock lock(device_);
    const double once = kernel_time(loaded.function.time(1)[0]);
    const auto calls = loaded.function.time(static_cast<size_t>(std::clamp(4000 / std::max(once, 1.0), 3.0, 41.0)));
    lock.unlock();
    std::vector<double> times(loaded.program.kernels.size());
    const auto& launches = loaded.function.schedule().launches;
    for (size_t launch = 0; launch < launches.size(); ++launch) {
      std::vector<double> samples(calls.size());
      std::ranges::transform(calls, samples.begin(), [&](const CallTimes& call) { return call[launch].duration; });
      const auto kernel =
          std::ranges::find(loaded.program.kernels, launches[launch].step->kernel, &runtime::KernelSource::name);
      times[kernel - loaded.program.kernels.begin()] += spread_of(std::move(samples)).median;
    }
    return times;
  }

  std::optional<Candidate> next() {
    const std::lock_guard lock(state_);
    const bool has_tried_enough = task_.trials != 0 && result_.tried >= task_.trials;
    const bool is_late = result_.tried > 0 && elapsed() > task_.seconds * kSearchShare - proof_seconds_;
    if (has_tried_enough || is_late || is_overdue() || cancelled_()) return std::nullopt;
    progress_(elapsed() / task_.seconds, result_.plain_time / fastest_);
    auto candidate = search_->propose();
    result_.tried += candidate ? 1 : 0;
    has_run_dry_ = !candidate;
    return candidate;
  }

  void work(size_t worker) {
    while (const auto candidate = is_usable_[worker] != 0 ? next() : std::nullopt) {
      auto loaded = load_checked(
          *candidate, [&] { return search_->build(*candidate); }, worker);
      if (!loaded) continue;
      try {
        const std::vector<double> times = time_kernels(*loaded);
        const std::lock_guard lock(state_);
        search_->record(*candidate, times);
        fastest_ = std::min(fastest_, std::reduce(times.begin(), times.end()));
      } catch (const DeviceError& error) {
        fail(*candidate, error);
      }
    }
  }

  /// The finalists are compiled from their text, as a record would be, and race the plain compile on a quiet device.
  /// False if the exact test refuses the fastest, after which the search goes on without its kind.
  bool decide() {
    const std::vector<Candidate> finalists =
        search_->finalists(cancelled_() || elapsed() > task_.seconds ? 1 : std::min(kFinalists, workers_.size() + 1));
    std::vector<std::string> texts(finalists.size());
    std::vector<std::optional<Loaded>> loaded(finalists.size());
    const auto worker_of = [&](size_t i) { return is_usable_[i % workers_.size()] != 0 ? i % workers_.size() : 0; };
    parallel_for(
        finalists.size(),
        [&](size_t i) {
          loaded[i] = load_checked(
              finalists[i],
              [&] { return tuned_function(texts[i] = to_string(search_->build(finalists[i])), function_); },
              worker_of(i));
        },
        workers_.size());
    size_t winner = 0;
    std::optional<SpeedRatio> best;
    for (size_t i = 0; i < finalists.size(); ++i) {
      const auto speed = loaded[i] ? race_plain(finalists[i], loaded[i]->function, worker_of(i)) : std::nullopt;
      if (speed && !speed->is_noise() && speed->ratio > (best ? best->ratio : 1))
        std::tie(winner, best) = std::pair(i, speed);
    }
    if (!best) return true;
    if (!is_proved(finalists[winner])) return false;
    result_.plain_time = best->old_time.median;
    result_.tuned_time = best->old_time.median / best->ratio;
    result_.tir = texts[winner];
    std::ranges::move(search_->explain(finalists[winner], "the winner"), std::back_inserter(result_.notes));
    result_.warnings = search_->caveats(finalists[winner]);
    return true;
  }

  bool is_proved(const Candidate& candidate) {
    const auto objection =
        object_to(*search_, candidate, function_, verify::call_of(trials_[0].arguments), interpreter_options());
    if (!objection) return true;
    ++result_.wrong;
    result_.notes.push_back(
        {ir::Diagnostic::Note, objection->location, "a faster schedule is not used, since " + objection->reason});
    search_->ban(candidate.variant, objection->kernel);
    fastest_ = HUGE_VAL;
    return false;
  }

  std::optional<SpeedRatio> race_plain(const Candidate& candidate, runtime::Function& finalist, size_t worker) {
    try {
      runtime::Function plain(workers_[worker], plain_);
      plain.load(trials_[0].arguments);
      finalist.load(trials_[0].arguments);
      return race(plain, finalist, {0.02, 0.12});
    } catch (const DeviceError& error) {
      fail(candidate, error);
      return std::nullopt;
    }
  }

  /// Temporaries start as this byte, so that a read of what was not written shows.
  static constexpr uint8_t kNaN = 0xFF;

  const Clock::time_point start_ = Clock::now();
  const TuneTask& task_;
  const ir::Function& function_;
  Workers& workers_;
  const std::function<bool()>& cancelled_;
  const std::function<void(double, double)>& progress_;
  CompileOptions compile_;
  runtime::Program plain_;
  std::optional<verify::Reference> reference_;
  std::vector<verify::Trial> trials_;
  double proof_seconds_ = 0;
  std::atomic<bool> was_recovery_cut_ = false;
  std::vector<char> is_usable_ = std::vector<char>(workers_.size(), 1);

  std::mutex precise_mutex_;
  std::map<const verify::Trial*, verify::Tensors> precise_;
  /// Held while kernels run, so that nothing disturbs a measurement.
  std::mutex device_;
  /// Guards the members below.
  std::mutex state_;
  std::optional<Search> search_;
  double fastest_ = HUGE_VAL;
  bool has_run_dry_ = false;
  TuneResult result_;
};

}  // namespace

Workers::Workers(std::shared_ptr<runtime::Device> first, runtime::DeviceOptions options, size_t jobs)
    : options_(std::move(options)), devices_{std::move(first)} {
  constexpr size_t kRemoteJobs = 3;
  constexpr size_t kMostJobs = 16;
  // On a CPU device, a build would slow down the kernel that is being timed.
  const size_t usual = !devices_[0]->info().is_gpu ? 1
                       : options_.remote.empty()   ? std::min(core_count(), kMostJobs)
                                                   : kRemoteJobs;
  // Each connection through a tracker would lease another phone.
  devices_.resize(runtime::remote::is_tracker(options_.remote) ? 1 : jobs != 0 ? jobs : usual);
  options_.timeout_seconds = std::min(options_.timeout_seconds, kRequestSeconds);
}

const std::shared_ptr<runtime::Device>& Workers::operator[](size_t worker) {
  if (!devices_[worker]) devices_[worker] = runtime::open_device(options_);
  return devices_[worker];
}

TuneResult tune_function(const TuneTask& task, Workers& workers, const std::function<bool()>& cancelled,
                         const std::function<void(double, double)>& progress) {
  return FunctionTuner(task, workers, cancelled, progress).run();
}

}  // namespace tir2cl::driver
