#include "driver/report/report.h"

#include <fmt/core.h>

#include <algorithm>

#include "driver/check/folder_results.h"
#include "driver/destinations.h"
#include "driver/folder.h"
#include "driver/report/registers.h"
#include "driver/report/sides.h"
#include "ir/render.h"
#include "support/parallel.h"

namespace tir2cl::driver::html {
namespace {

namespace fs = std::filesystem;
using Sides = std::span<const Implementation* const>;

/// After a search, each side of each function is timed for this long.
constexpr tune::TimingOptions kTimingAfterSearch{.warmup_seconds = 0.05, .seconds = 0.2};

std::vector<fs::path> files_of(const Implementation& side) {
  std::vector<fs::path> files = tir_files_in(side.source.name);
  files.insert(files.end(), {side.source.name, side.arguments.path(), side.options.records});
  if (side.kernels && !side.kernels->origin.empty()) {
    const fs::path& kernels = side.kernels->origin;
    files.insert(files.end(), {kernels, runtime::plan_path(kernels), runtime::tvm_meta_path(kernels)});
  }
  return files;
}

std::string file_name(const Implementation& side) {
  if (side.kernels && !side.kernels->origin.empty()) return side.kernels->origin;
  return side.source.name.empty() ? "<module>" : side.source.name;
}

std::string describe_options(const Implementation& side) {
  const CompileOptions& options = side.options;
  std::string text = side.kernels ? "" : fmt::format("-O{}", options.codegen.level);
  if (!side.targets_device) text += " --target " + options.codegen.target.name;
  if (options.codegen.float16) text += " --float16";
  if (options.codegen.keep_launches) text += " --keep-launches";
  if (!options.records.empty()) text += " --records " + options.records.string();
  if (!options.build_options.empty()) text += " --build-options " + options.build_options;
  return text;
}

/// The Adreno that the user named, or else the one at hand, or else the default.
codegen::Target adreno_for(const Implementation& side, const DevicePtr& device) {
  const codegen::Target& named = side.options.codegen.target;
  if (!side.targets_device && named.adreno_model != 0) return named;
  return device && device->info().adreno_model() != 0 ? codegen::target_of(device->info()) : codegen::adreno();
}

template <class Sizes>
verify::InputOptions with_sizes(verify::InputOptions inputs, const Sizes& sizes) {
  for (const auto& [name, value] : sizes)
    inputs.sizes.try_emplace(name, runtime::Scalar::from_integer(runtime::DType::Int64, value));
  return inputs;
}

/// The steps that all three pages share.
class Writer {
 public:
  Writer(const Request& request, Sides sides, std::string command, DevicePtr device, const Monitor& monitor)
      : request_(request),
        sides_(sides),
        device_(std::move(device)),
        monitor_{.cancelled = monitor.cancelled, .activity = monitor.activity} {
    monitor_.begin(request.path.string(), "tracing the kernels");
    content.command = std::move(command);
    for (const Implementation* side : sides) content.files.push_back(file_name(*side));
    content.options = describe_options(*sides.back());
    content.device = describe(name_of(device_));
    content.is_adreno = device_ && device_->info().adreno_model() != 0;
  }

  const Monitor& monitor() const { return monitor_; }

  /// Adds the roofs and the registers.
  void measure() {
    const auto is_timed = [](const FunctionContent& function) {
      return std::ranges::any_of(function.sides, [](const Side& side) { return side.times.has_value(); });
    };
    monitor_.begin(request_.path.string(), "measuring the roofs");
    try {
      if (std::ranges::any_of(content.functions, is_timed)) content.roofs = measure_roofs(device_, monitor_);
    } catch (const DeviceError& error) {
      content.why_no_roofs = error.what();
    }
    content.registers =
        count_registers(content.functions, adreno_for(*sides_.back(), device_), request_.runner, monitor_);
  }

  std::vector<std::string> save() const {
    return save_files({{request_.path, to_html(content), FileKind::Xml}}, request_.inputs);
  }

  Content content;

 private:
  const Request& request_;
  const Sides sides_;
  const DevicePtr device_;
  /// Without `progress`, which has reached its end with the work that the page is about.
  const Monitor monitor_;
};

/// Runs `write` on a stack that is deep enough for any IR, if a page is wanted.
std::vector<std::string> if_wanted(const Request& request, const std::function<std::vector<std::string>()>& write) {
  std::vector<std::string> notes;
  if (!request.path.empty()) parallel_for(1, [&](size_t) { notes = write(); });
  return notes;
}

/// Empty if the sides of this result are to be timed.
std::string why_untimed(const DiffResult& result, const DevicePtr& device, const DiffOptions& options) {
  if (!device) return "the reference interpreter has no kernels to time";
  if (result.verdict >= DiffResult::Undefined) return "a side has no defined result on these inputs";
  return options.timing.seconds > 0 ? "" : "the time for the race is 0";
}

}  // namespace

Report::Report(Request request, std::vector<const Implementation*> sides)
    : request_(std::move(request)), sides_(std::move(sides)) {
  if (request_.path.empty()) return;
  for (const Implementation* side : sides_) std::ranges::move(files_of(*side), std::back_inserter(request_.inputs));
  check_destinations({request_.path}, request_.inputs);
}

std::vector<std::string> Report::write(std::span<const BenchResult> results, const DevicePtr& device,
                                       const BenchOptions& options, const Monitor& monitor) const {
  return if_wanted(request_, [&] {
    Writer writer(request_, sides_, "bench", device, monitor);
    const SideMaker maker(*sides_[0], device);
    for (const BenchResult& result : results) {
      monitor.poll();
      Side side = maker.compile(result.function);
      maker.take_times(result, options.inputs, side);
      writer.content.functions.push_back({result.function, {std::move(side)}});
    }
    writer.content.callers = describe_callers(results, sides_[0]->arguments);
    writer.measure();
    return writer.save();
  });
}

std::vector<std::string> Report::write(std::span<const DiffResult> results, const DevicePtr& device,
                                       const DiffOptions& options, const Monitor& monitor) const {
  return if_wanted(request_, [&] {
    Writer writer(request_, sides_, "diff", device, monitor);
    std::array makers{SideMaker(*sides_[0], device), SideMaker(*sides_[1], device)};
    const std::vector<std::string> old_names = sides_[0]->names();
    std::vector<std::string> waiting = sides_[1]->names();
    for (const DiffResult& result : results) {
      FunctionContent& function =
          writer.content.functions.emplace_back(FunctionContent{.name = result.function, .difference = &result});
      for (const size_t side : {0, 1})
        function.details +=
            ir::render(diagnostics_of(result, side), sides_[side]->source.name, sides_[side]->source.text, false);
      function.details += details(result);
      // Any other result is for a layer of a model, whose kernels are shown with the model.
      if (std::erase(waiting, result.function) == 0) continue;

      // Two lone functions may differ in name. Both run on the inputs of the old one.
      const std::array names{old_names.size() == 1 ? old_names[0] : result.function, result.function};
      verify::ReferenceOptions shared = options.reference;
      for (const size_t side : {0, 1}) shared = sides_[side]->options_for(names[side], shared);
      const BenchOptions timing{with_sizes(shared.inputs, result.chosen_sizes), options.timing,
                                options.reference.interpreter};
      for (const size_t i : {0, 1}) {
        monitor.poll();
        Side& side = function.sides.emplace_back(makers[i].compile(names[i]));
        if (side.why_no_times.empty()) side.why_no_times = why_untimed(result, device, options);
        if (side.why_no_times.empty()) makers[i].time(names[i], timing, writer.monitor(), side);
        for (const DiffResult& each : results) {
          for (const ir::Diagnostic& message : diagnostics_of(each, i))
            side.flagged_lines.insert(message.location.line);
        }
      }
    }
    writer.content.unchanged = waiting.size();
    writer.measure();
    return writer.save();
  });
}

std::vector<std::string> Report::write(const Tuned& tuned, const TuneOptions& options, const Monitor& monitor) const {
  return if_wanted(request_, [&] {
    DevicePtr device;
    std::string why_no_times = "the search was interrupted";
    try {
      runtime::DeviceOptions where = options.devices[0];
      where.isolated = true;
      device = runtime::open_device(where);
    } catch (const DeviceError& error) {
      why_no_times = error.what();
    }
    Writer writer(request_, sides_, "tune", device, monitor);
    if (!device) writer.content.device = tuned.results[0].device;
    Implementation plain = *sides_[0];
    plain.options.records.clear();
    SideMaker maker(std::move(plain), device);
    for (const TuneResult& result : tuned.results) {
      Side before = maker.compile(result.function);
      Side after = result.tir.empty() ? before : maker.compile(result.function, Winner{result.tir, result.schedules});
      before.why_no_times = after.why_no_times = why_no_times;
      writer.content.functions.push_back(
          {.name = result.function, .sides = {std::move(before), std::move(after)}, .search = &result});
    }
    try {
      for (FunctionContent& function : writer.content.functions) {
        if (!device) break;
        const BenchOptions timing{with_sizes(options.inputs, function.search->sizes),
                                  kTimingAfterSearch,
                                  {.timeout_seconds = options.devices[0].timeout_seconds}};
        maker.time(function.name, timing, writer.monitor(), function.sides[0]);
        if (function.search->tir.empty()) {
          function.sides[1] = function.sides[0];
        } else {
          maker.time(function.name, timing, writer.monitor(), function.sides[1]);
        }
      }
      monitor.poll();
      writer.measure();
    } catch (const Cancelled&) {
      writer.content.why_no_roofs = writer.content.registers.why_missing = "the search was interrupted";
    }
    return writer.save();
  });
}

}  // namespace tir2cl::driver::html
