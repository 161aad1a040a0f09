#include "driver/tune/tune.h"

#include <fmt/core.h>

#include <atomic>
#include <map>
#include <mutex>

#include "driver/check/devices.h"
#include "driver/records.h"
#include "driver/tune/function_tuner.h"
#include "ir/printer.h"
#include "support/parallel.h"

namespace tir2cl::driver {
namespace {

constexpr size_t kStepsPerFunction = 100;

class Tuner {
 public:
  Tuner(const Source& source, const TuneOptions& options, const Monitor& monitor)
      : source_(source), options_(options), monitor_(monitor) {
    if (options.compile.codegen.keep_launches) throw UsageError("`--keep-launches` leaves nothing to tune");
    if (!(options.seconds > 0)) throw UsageError("the time budget must be a positive number of seconds");
    functions_ = parse(source, options.compile.function, warnings_);
    if (!options.records.empty() && std::filesystem::exists(options.records)) records_ = Records::load(options.records);
    for (runtime::DeviceOptions each : options.devices) {
      each.isolated = true;
      const DevicePtr& device = devices_.emplace_back(runtime::open_device(each));
      workers_.try_emplace(device, device, each, options.jobs);
    }
  }

  Tuned run() {
    CompileOptions for_device = options_.compile;
    for_device.codegen.target = codegen::target_of(devices_[0]->info());
    for_device.codegen.explain = false;
    for_device.records.clear();
    // A fault in the last function of a dump should not wait for the others to be tuned.
    const ir::Diagnostics more = compile(source_, functions_, for_device).diagnostics;
    warnings_.insert(warnings_.end(), more.begin(), more.end());

    std::vector<std::string> names;
    for (const ir::Function& function : functions_) {
      names.push_back(function.name);
      tuned_.results.push_back({function.name});
    }
    try {
      share_out(names, devices_, {.cancelled = cancelled_},
                [&](size_t i, const DevicePtr& device) { tune_one(functions_[i], device, tuned_.results[i]); });
    } catch (const Cancelled&) {
      tuned_.was_interrupted = true;
    } catch (const std::exception&) {
      if (done_ == 0) throw;
      tuned_.failure = std::current_exception();
    }
    tuned_.was_interrupted |= cancelled_();

    std::vector<std::string> winners;
    for (size_t i = 0; i < functions_.size(); ++i) {
      const std::string& tir = winners.emplace_back(tuned_.results[i].tir);
      tuned_.tir += (i == 0 ? "" : "\n") + to_string(tir.empty() ? functions_[i] : tuned_function(tir, functions_[i]));
    }
    tuned_.compiled = compile_tuned(source_, functions_, winners, for_device);
    tuned_.compiled.diagnostics = warnings_;
    return std::move(tuned_);
  }

 private:
  void tune_one(const ir::Function& function, const DevicePtr& device, TuneResult& result) {
    const codegen::Target info = codegen::target_of(device->info());
    const std::string key = record_key(function);
    std::unique_lock lock(mutex_);
    if (const Record* record = records_.find(key, info.name, info.driver, options_.compile.build_options);
        record != nullptr && record->is_complete) {
      ++done_;
      report(0, function.name);
      result = {.function = function.name,
                .device = info.name,
                .plain_time = record->plain_microseconds,
                .tuned_time = record->tuned_microseconds,
                .is_from_records = true,
                .tir = record->tir};
      return;
    }
    lock.unlock();
    result =
        tune_function(source_, function, workers_.at(device), options_, cancelled_, [&](double share, double speedup) {
          const std::lock_guard guard(mutex_);
          report(share, fmt::format("{:.2f}x {}", std::max(speedup, 1.0), function.name));
        });
    const Record record{key,        function.name,     info.name,         info.driver,  options_.compile.build_options,
                        result.tir, result.plain_time, result.tuned_time, !cancelled_()};
    lock.lock();
    ++done_;
    report(0, function.name);
    // A network repeats its layers, and each is tuned once.
    records_.add(record);
    if (!options_.records.empty()) append_record(options_.records, record);
  }

  /// `share` is that of the function in hand. The caller holds `mutex_`.
  void report(double share, const std::string& label) const {
    const size_t steps = done_ * kStepsPerFunction + static_cast<size_t>(std::min(share, 1.0) * kStepsPerFunction);
    if (monitor_.progress) monitor_.progress(steps, functions_.size() * kStepsPerFunction, label);
  }

  const Source& source_;
  const TuneOptions& options_;
  const Monitor& monitor_;
  /// Stays true once it has been.
  const std::function<bool()> cancelled_ = [this] {
    return has_stopped_ || (has_stopped_ = monitor_.cancelled && monitor_.cancelled());
  };
  std::atomic<bool> has_stopped_ = false;
  ir::Diagnostics warnings_;
  std::vector<ir::Function> functions_;
  std::vector<DevicePtr> devices_;
  std::map<DevicePtr, Workers> workers_;
  Tuned tuned_;

  std::mutex mutex_;
  Records records_;
  size_t done_ = 0;
};

}  // namespace

Tuned tune(const Source& source, const TuneOptions& options, const Monitor& monitor) {
  Tuned tuned;
  parallel_for(1, [&](size_t) { tuned = Tuner(source, options, monitor).run(); });
  return tuned;
}

}  // namespace tir2cl::driver
