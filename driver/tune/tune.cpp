#include "driver/tune/tune.h"

#include <fmt/core.h>

#include <atomic>
#include <map>
#include <mutex>

#include "driver/check/devices.h"
#include "driver/records.h"
#include "driver/tune/function_tuner.h"
#include "ir/print/printer.h"
#include "support/parallel.h"
#include "verify/comparison/interpret.h"

namespace tir2cl::driver {
namespace {

constexpr size_t kStepsPerFunction = 100;

class Tuner {
 public:
  Tuner(const Source& source, const TuneOptions& options, const Monitor& monitor)
      : source_(source),
        options_(options),
        monitor_(monitor),
        arguments_(options.arguments ? *options.arguments : ArgumentFile::beside(source.name)) {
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
    if (!options_.keeps_to_target) for_device.codegen.target = codegen::target_of(devices_[0]->info());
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
      share_out(names, devices_, {.cancelled = cancelled_}, [&](size_t i, const DevicePtr& device) {
        tune_one(functions_[i], device, tuned_.results[i]);
        tuned_.results[i].is_half_emulated = emulates_half(signature(functions_[i]), device->info());
      });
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
    for (const TuneResult& result : tuned_.results)
      std::ranges::copy(result.warnings, std::back_inserter(tuned_.compiled.diagnostics));
    return std::move(tuned_);
  }

 private:
  TuneTask task_for(const ir::Function& function, const runtime::DeviceInfo& device) const {
    const verify::ReferenceOptions given{.inputs = options_.inputs,
                                         .interpreter = {.timeout_seconds = options_.devices[0].timeout_seconds}};
    TuneTask task{source_,          function,
                  options_.compile, arguments_.apply(verify::signature_of(function), given),
                  options_.seconds, options_.trials};
    const codegen::Target here = codegen::target_of(device);
    task.compile.codegen.target =
        options_.keeps_to_target ? codegen::keep_within(here, options_.compile.codegen.target) : here;
    task.compile.records.clear();
    return task;
  }

  /// The latest record of this very search: on this device, within this target, and at the sizes that were asked for.
  std::optional<Record> earlier_record(const TuneTask& task) {
    const codegen::Target& target = task.compile.codegen.target;
    const verify::InputMaker inputs(verify::signature_of(task.function), task.reference.inputs);
    const auto is_same_search = [&](const Record& record) {
      return record.target == target.limited_by && std::ranges::all_of(inputs.options().sizes, [&](const auto& size) {
               const bool is_made_up =
                   std::ranges::count(inputs.chosen_sizes(), size.first, &verify::ChosenSizes::value_type::first) > 0;
               const auto recorded = record.sizes.find(size.first);
               return is_made_up || is_float(size.second.dtype) ||
                      (recorded != record.sizes.end() && recorded->second == size.second.to_integer());
             });
    };
    const std::lock_guard lock(mutex_);
    const Record* record =
        records_.find(task.function, {target.name, target.driver, options_.compile.build_options}, is_same_search);
    return record != nullptr ? std::optional(*record) : std::nullopt;
  }

  bool has_searched_enough(const Record& record) const {
    return record.is_complete || record.spent_seconds >= options_.seconds ||
           (options_.trials != 0 && record.tried >= options_.trials);
  }

  static void take_winner(const Record& record, TuneResult& result) {
    result.plain_time = record.plain_microseconds;
    result.tuned_time = record.tuned_microseconds;
    result.tir = record.tir;
  }

  void tune_one(const ir::Function& function, const DevicePtr& device, TuneResult& result) {
    TuneTask task = task_for(function, device->info());
    const codegen::Target& target = task.compile.codegen.target;
    const std::optional<Record> earlier = earlier_record(task);
    if (earlier && has_searched_enough(*earlier)) {
      result = {.function = function.name, .device = target.name, .is_from_records = true, .sizes = earlier->sizes};
      take_winner(*earlier, result);
      const std::lock_guard lock(mutex_);
      ++done_;
      return report(0, function.name);
    }
    const size_t tried_before = earlier ? earlier->tried : 0;
    task.trials -= task.trials != 0 ? tried_before : 0;
    task.history = earlier ? earlier->history : "";
    result = tune_function(task, workers_.at(device), cancelled_, [&](double share, double speedup) {
      const std::lock_guard guard(mutex_);
      report(share, fmt::format("{:.2f}x {}", std::max(speedup, 1.0), function.name));
    });
    if (earlier && !earlier->tir.empty() &&
        (result.tir.empty() ||
         earlier->tuned_microseconds * result.plain_time < result.tuned_time * earlier->plain_microseconds))
      take_winner(*earlier, result);
    const bool has_used_its_time = !cancelled_() && (task.trials == 0 || result.tried < task.trials);
    const Record record{.key = record_key(function),
                        .function = function.name,
                        .device = target.name,
                        .driver = target.driver,
                        .build_options = options_.compile.build_options,
                        .tir = result.tir,
                        .plain_microseconds = result.plain_time,
                        .tuned_microseconds = result.tuned_time,
                        .is_complete = result.is_complete,
                        .is_proved = true,
                        .target = target.limited_by,
                        .sizes = result.sizes,
                        .spent_seconds = has_used_its_time ? options_.seconds : 0,
                        .tried = tried_before + result.tried,
                        .history = result.is_complete ? "" : result.history};
    const std::lock_guard lock(mutex_);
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
  const ArgumentFile arguments_;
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
