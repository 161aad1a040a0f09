#include "driver/tune/function_tuner.h"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <mutex>
#include <numeric>

#include "codegen/pipeline.h"
#include "codegen/tune/trace.h"
#include "driver/check/interpret.h"
#include "driver/check/reference.h"
#include "driver/check/timing.h"
#include "driver/records.h"
#include "driver/tune/search.h"
#include "ir/printer.h"
#include "support/parallel.h"

namespace tir2cl::driver {
namespace {

using Clock = std::chrono::steady_clock;

// Shares of the time. What is left after the search lets running builds end, and the finalists race.
constexpr double kRecoveryShare = 0.4;
constexpr double kSearchShare = 0.85;
constexpr double kLeastRecoverySeconds = 3;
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
  FunctionTuner(const Source& source, const ir::Function& function, Workers& workers, const TuneOptions& options,
                const std::function<bool()>& cancelled, const std::function<void(double, double)>& progress)
      : source_(source),
        function_(function),
        workers_(workers),
        options_(options),
        cancelled_(cancelled),
        progress_(progress),
        compile_(options.compile) {
    compile_.codegen.target = codegen::target_of(workers[0]->info());
    compile_.records.clear();
    result_ = {function.name, workers[0]->info().name};
  }

  TuneResult run() {
    plain_ = compile(source_, {function_}, compile_).program;
    compile_.codegen.level = 1;
    compile_.codegen.explain = false;
    prepare();
    parallel_for(
        workers_.size(), [&](size_t worker) { work(worker); }, workers_.size());
    decide();
    return result_;
  }

 private:
  double elapsed() const { return std::chrono::duration<double>(Clock::now() - start_).count(); }

  /// The reference results, the search space and the connections do not wait for each other.
  void prepare() {
    const auto poll = [&] {
      if (cancelled_()) throw Cancelled();
      if (elapsed() > std::max(options_.seconds * kRecoveryShare, kLeastRecoverySeconds))
        throw codegen::NotRecoverable{"following it takes too much of the time"};
    };
    const size_t tasks = workers_.size() + 1;
    parallel_for(
        tasks,
        [&](size_t task) {
          if (task == 0) return check_plain();
          if (task > 1) return open(task - 1);
          search_.emplace(codegen::tuning_variants(function_, compile_.codegen, poll), options_.inputs.seed);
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

  void check_plain() {
    reference_.emplace(function_,
                       ReferenceOptions{.inputs = options_.inputs, .interpreter = {.cancelled = cancelled_}});
    if (reference_->outcome().failed()) throw CompileError(source_, diagnostics_of(reference_->outcome()));
    trials_ = reference_->trials();
    runtime::Function plain(workers_[0], plain_, {}, {.filler = kNaN});
    for (Trial& trial : trials_) {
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
      if (std::ranges::all_of(trials_, [&](const Trial& trial) { return passes(function, trial); }))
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

  void fail(const Candidate& candidate, const std::exception& error) {
    const std::string_view reason = error.what();
    reject(candidate, result_.failed, fmt::format("a candidate that failed ({})", reason.substr(0, reason.find('\n'))));
  }

  bool passes(runtime::Function& function, const Trial& trial) {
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
    return all_passed(reference_->compare(trial, actual));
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
    const bool has_tried_enough = options_.trials != 0 && result_.tried >= options_.trials;
    if (has_tried_enough || (result_.tried > 0 && elapsed() > options_.seconds * kSearchShare) || cancelled_())
      return std::nullopt;
    progress_(elapsed() / options_.seconds, result_.plain_time / fastest_);
    auto candidate = search_->propose();
    result_.tried += candidate ? 1 : 0;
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
  void decide() {
    const std::vector<Candidate> finalists =
        search_->finalists(cancelled_() ? 1 : std::min(kFinalists, workers_.size() + 1));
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
    ir::Diagnostics winner;
    double best_ratio = 1;
    for (size_t i = 0; i < finalists.size(); ++i) {
      const auto speed = loaded[i] ? race_plain(finalists[i], loaded[i]->function, worker_of(i)) : std::nullopt;
      if (!speed || speed->is_noise() || speed->ratio <= best_ratio) continue;
      best_ratio = speed->ratio;
      result_.plain_time = speed->old_time.median;
      result_.tuned_time = speed->old_time.median / speed->ratio;
      result_.tir = texts[i];
      winner = search_->explain(finalists[i], "the winner");
    }
    std::ranges::copy(search_->obstacles(), std::back_inserter(result_.notes));
    std::ranges::move(winner, std::back_inserter(result_.notes));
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
  const Source& source_;
  const ir::Function& function_;
  Workers& workers_;
  const TuneOptions& options_;
  const std::function<bool()>& cancelled_;
  const std::function<void(double, double)>& progress_;
  CompileOptions compile_;
  runtime::Program plain_;
  std::optional<Reference> reference_;
  std::vector<Trial> trials_;
  std::vector<char> is_usable_ = std::vector<char>(workers_.size(), 1);

  /// Held while kernels run, so that nothing disturbs a measurement.
  std::mutex device_;
  /// Guards the members below.
  std::mutex state_;
  std::optional<Search> search_;
  double fastest_ = HUGE_VAL;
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
  devices_.resize(jobs != 0 ? jobs : usual);
  options_.timeout_seconds = std::min(options_.timeout_seconds, kRequestSeconds);
}

const std::shared_ptr<runtime::Device>& Workers::operator[](size_t worker) {
  if (!devices_[worker]) devices_[worker] = runtime::open_device(options_);
  return devices_[worker];
}

TuneResult tune_function(const Source& source, const ir::Function& function, Workers& workers,
                         const TuneOptions& options, const std::function<bool()>& cancelled,
                         const std::function<void(double, double)>& progress) {
  return FunctionTuner(source, function, workers, options, cancelled, progress).run();
}

}  // namespace tir2cl::driver
