#include "driver/tune.h"

#include <fmt/core.h>

#include <atomic>
#include <chrono>
#include <map>
#include <mutex>

#include "driver/adreno/mesa_compiler.h"
#include "driver/check/devices.h"
#include "driver/check/request.h"
#include "ir/print/printer.h"
#include "schedule/planner.h"
#include "support/parallel.h"
#include "tune/function_tuner.h"
#include "tune/records.h"
#include "verify/comparison/interpret.h"

namespace tir2cl::driver {
namespace {

using tune::Record;

constexpr size_t kStepsPerFunction = 100;
/// However the time of a dump is shared out, each function gets from this much of the budget to that much.
constexpr double kLeastShare = 0.5;
constexpr double kMostShare = 4;
/// Added to a function's calls, since a model that is not seen to call it may still do so now and then.
constexpr double kCallsUnseen = 0.01;

/// Whether Mesa's compiler keeps every kernel in registers, and allows the work-groups that the plan has.
bool fits_adreno(adreno::MesaCompiler& mesa, const runtime::Program& program) {
  const adreno::MachineCode code = mesa.compile(program.kernels.at(0));
  uint64_t items = 1;
  for (const auto& step : program.plan.functions[0].steps) {
    if (const auto* launch = std::get_if<runtime::Launch>(&step)) {
      for (const runtime::SizeExpr& extent : launch->local) items *= evaluate(extent, {});
    }
  }
  return code.private_memory_bytes == 0 && items <= code.max_group_size;
}

class Tuner {
 public:
  Tuner(const Source& source, const TuneOptions& options, const Monitor& monitor)
      : source_(source),
        options_(options),
        monitor_(monitor),
        arguments_(options.arguments ? *options.arguments : ArgumentFile::of_source(source.name, source.text)) {
    if (options.compile.codegen.keep_launches) throw UsageError("`--keep-launches` leaves nothing to tune");
    if (!(options.seconds > 0)) throw UsageError("the time budget must be a positive number of seconds");
    functions_ = parse(source, options.compile, warnings_);
    if (!options.records.empty() && std::filesystem::exists(options.records))
      records_ = tune::Records::load(options.records);
    for (runtime::DeviceOptions each : options.devices) {
      each.isolated = true;
      const DevicePtr& device = devices_.emplace_back(runtime::open_device(each));
      workers_.try_emplace(device, device, each, options.jobs,
                           options.seconds * static_cast<double>(functions_.size()));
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
      tuned_.results.push_back({.function = function.name});
    }
    weigh_functions();
    open_mesa();
    try {
      share_out(names, devices_, {.cancelled = cancelled_}, [&](size_t i, const DevicePtr& device) {
        tune_one(i, device);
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
      tuned_.tir +=
          (i == 0 ? "" : "\n") + to_string(tir.empty() ? functions_[i] : tune::tuned_function(tir, functions_[i]));
    }
    tuned_.compiled = compile_tuned(source_, functions_, winners, for_device);
    tuned_.compiled.diagnostics = warnings_;
    for (const TuneResult& result : tuned_.results)
      std::ranges::copy(result.warnings, std::back_inserter(tuned_.compiled.diagnostics));
    return std::move(tuned_);
  }

 private:
  codegen::Target target_for(const runtime::DeviceInfo& device) const {
    const codegen::Target here = codegen::target_of(device);
    return options_.keeps_to_target ? codegen::keep_within(here, options_.compile.codegen.target) : here;
  }

  verify::ReferenceOptions reference_options(const ir::Function& function) const {
    return arguments_.apply(
        verify::signature_of(function),
        {.inputs = options_.inputs, .interpreter = {.timeout_seconds = options_.devices[0].timeout_seconds}});
  }

  /// The sizes that the user has given, or that follow from the inputs that they gave.
  std::map<std::string, int64_t> settled_sizes(const ir::Function& function) const {
    const verify::InputMaker inputs(verify::signature_of(function), reference_options(function).inputs);
    std::map<std::string, int64_t> sizes;
    for (const auto& [name, value] : inputs.options().sizes) {
      if (!is_float(value.dtype) && has_size(inputs.signature(), name)) sizes[name] = value.to_integer();
    }
    for (const auto& made_up : inputs.chosen_sizes()) sizes.erase(made_up.first);
    return sizes;
  }

  /// A desktop's winner must also suit the phone that it is meant for. Without Mesa, only the stated limits apply.
  void open_mesa() {
    const codegen::Target& target = options_.compile.codegen.target;
    if (!options_.keeps_to_target || target.adreno_model == 0 || devices_[0]->info().adreno_model() != 0) return;
    try {
      // Mesa needs the runner proper, which Python names and the command line leaves to be found.
      const runtime::DeviceOptions& where = options_.devices[0];
      const bool names_runner =
          where.remote.empty() && std::filesystem::path(where.runner).filename() == "tir2cl-runner";
      mesa_.emplace(target, where.timeout_seconds, names_runner ? where.runner : "");
    } catch (const DeviceError&) {
      mesa_.reset();
    }
  }

  void weigh_functions() {
    const codegen::Target target = target_for(devices_[0]->info());
    std::vector<double> times(functions_.size(), 1);
    std::vector<std::string> keys(functions_.size());
    parallel_for(functions_.size(), [&](size_t i) {
      const ir::Function& function = functions_[i];
      const std::optional<Record> earlier = earlier_record(function, target);
      if (earlier && has_searched_enough(*earlier)) return;
      keys[i] = tune::record_key(function);
      if (functions_.size() > 1)
        times[i] = schedule::expected_microseconds(function, schedule::typical_sizes(function, settled_sizes(function)),
                                                   target) *
                   (static_cast<double>(arguments_.most_calls(function.name)) + kCallsUnseen);
    });
    for (size_t i = 0; i < keys.size(); ++i) {
      if (!keys[i].empty()) waiting_[std::ranges::find(keys, keys[i]) - keys.begin()] += times[i];
    }
    pool_seconds_ = options_.seconds * static_cast<double>(waiting_.size());
  }

  /// Takes a function's time out of the pool.
  double seconds_for(size_t function) {
    const std::lock_guard lock(mutex_);
    const double least = options_.seconds * kLeastShare;
    const double spare = pool_seconds_ - least * static_cast<double>(waiting_.size());
    double total = 0;
    for (const auto& other : waiting_) total += other.second;
    const auto own = waiting_.extract(function);
    const double seconds =
        own ? std::clamp(least + spare * own.mapped() / total, least, options_.seconds * kMostShare) : least;
    pool_seconds_ -= seconds;
    return seconds;
  }

  /// The latest record of this very search: on this device, within this target, and at the sizes that were asked for.
  std::optional<Record> earlier_record(const ir::Function& function, const codegen::Target& target) {
    const std::map<std::string, int64_t> sizes = settled_sizes(function);
    const auto is_same_search = [&](const Record& record) {
      return record.target == target.limited_by && std::ranges::includes(record.sizes, sizes);
    };
    const std::lock_guard lock(mutex_);
    const Record* record =
        records_.find(function, {target.name, target.driver, recorded_options(options_.compile)}, is_same_search);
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

  tune::KernelRecord with_origin(tune::KernelRecord record, const tune::Task& task) const {
    record.device = task.toolchain.target.name;
    record.driver = task.toolchain.target.driver;
    record.build_options = task.toolchain.build_options;
    record.target = task.toolchain.target.limited_by;
    record.sizes = task.sizes;
    return record;
  }

  tune::Outcome search(size_t position, const DevicePtr& device) {
    const ir::Function& function = functions_[position];
    const auto start = std::chrono::steady_clock::now();
    CompileOptions plain = options_.compile;
    plain.codegen.target = target_for(device->info());
    plain.records.clear();
    tune::Task task{.function = function,
                    .plain = compile(source_, {function}, plain).program,
                    .toolchain = {plain.codegen.target, plain.build_options},
                    .reference = reference_options(function),
                    .float16 = plain.codegen.float16,
                    .sizes = settled_sizes(function),
                    .seconds = seconds_for(position),
                    .budget = options_.seconds,
                    .is_last = position + 1 == functions_.size(),
                    .trials = options_.trials,
                    .cancelled = cancelled_};
    const auto since = [](auto then) {
      return std::chrono::duration<double>(std::chrono::steady_clock::now() - then).count();
    };
    const double granted = task.seconds;
    // Opening the device and compiling plainly count against the first function.
    task.seconds -= std::min(since(position == 0 ? start_ : start), granted * kLeastShare);
    task.find_record = [&](const std::string& key) {
      const std::lock_guard lock(mutex_);
      const tune::KernelRecord* record = records_.find(with_origin({.key = key}, task));
      return record != nullptr ? std::optional(*record) : std::nullopt;
    };
    if (mesa_) task.suits_target = [&](const runtime::Program& program) { return fits_adreno(*mesa_, program); };
    task.progress = [&](double share, std::optional<double> speedup) {
      const std::lock_guard lock(mutex_);
      report(share, speedup ? fmt::format("{:.2f}x {}", std::max(*speedup, 1.0), function.name) : function.name);
    };
    try {
      tune::Outcome outcome = tune_function(task, workers_.at(device));
      for (tune::KernelRecord& record : outcome.records) record = with_origin(std::move(record), task);
      const std::lock_guard lock(mutex_);
      pool_seconds_ += granted - since(position == 0 ? start_ : start);
      return outcome;
    } catch (const tune::Undefined& fault) {
      throw CompileError(source_, fault.diagnostics);
    }
  }

  void tune_one(size_t position, const DevicePtr& device) {
    const ir::Function& function = functions_[position];
    TuneResult& result = tuned_.results[position];
    const codegen::Target target = target_for(device->info());
    const std::optional<Record> earlier = earlier_record(function, target);
    if (earlier && has_searched_enough(*earlier)) {
      result = {{.sizes = earlier->sizes}, function.name, target.name, /*is_from_records=*/true};
      take_winner(*earlier, result);
      const std::lock_guard lock(mutex_);
      ++done_;
      return report(0, function.name);
    }
    result = {search(position, device), function.name, target.name};
    if (earlier && !earlier->tir.empty() &&
        (result.tir.empty() ||
         earlier->tuned_microseconds * result.plain_time < result.tuned_time * earlier->plain_microseconds))
      take_winner(*earlier, result);
    const Record record{.key = tune::record_key(function),
                        .function = function.name,
                        .device = target.name,
                        .driver = target.driver,
                        .build_options = recorded_options(options_.compile),
                        .tir = result.tir,
                        .plain_microseconds = result.plain_time,
                        .tuned_microseconds = result.tuned_time,
                        .is_complete = result.is_complete,
                        .is_proved = true,
                        .target = target.limited_by,
                        .sizes = result.sizes,
                        .spent_seconds = result.has_used_its_time ? options_.seconds : 0,
                        .tried = (earlier ? earlier->tried : 0) + result.tried};
    const std::lock_guard lock(mutex_);
    ++done_;
    report(0, function.name);
    // A network repeats its layers, and each is tuned once.
    for (const tune::KernelRecord& kernel : result.records) keep(kernel);
    keep(record);
  }

  template <class T>
  void keep(const T& record) {
    records_.add(record);
    if (!options_.records.empty()) append_record(options_.records, record);
  }

  /// `share` is that of the function in hand. The caller holds `mutex_`.
  void report(double share, const std::string& label) const {
    const size_t steps = done_ * kStepsPerFunction + static_cast<size_t>(std::min(share, 1.0) * kStepsPerFunction);
    if (monitor_.progress) monitor_.progress(steps, functions_.size() * kStepsPerFunction, label);
  }

  const std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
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
  std::map<DevicePtr, tune::Workers> workers_;
  std::optional<adreno::MesaCompiler> mesa_;
  Tuned tuned_;

  std::mutex mutex_;
  tune::Records records_;
  /// For each function that still waits for its search, what the cost model expects of it and its repeats.
  std::map<size_t, double> waiting_;
  /// The time that is left for those.
  double pool_seconds_ = 0;
  size_t done_ = 0;
};

}  // namespace

Tuned tune(const Source& source, const TuneOptions& options, const Monitor& monitor) {
  Tuned tuned;
  parallel_for(1, [&](size_t) { tuned = Tuner(source, options, monitor).run(); });
  return tuned;
}

}  // namespace tir2cl::driver
