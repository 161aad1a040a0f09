#include "driver/check/bench.h"

#include <algorithm>
#include <chrono>

#include "driver/check/request.h"
#include "ir/layer.h"
#include "runtime/made_up_weights.h"

namespace tir2cl::driver {
namespace {

constexpr size_t kTracedCalls = 16;

/// Adds an entry for each step that is launched, with its work per call. Gives the entry of each launch.
std::vector<size_t> list_kernels(const runtime::Schedule& schedule, std::vector<KernelBench>& kernels) {
  std::unordered_map<const runtime::Launch*, size_t> steps;
  std::vector<size_t> entries;
  for (const runtime::ScheduledLaunch& launch : schedule.launches) {
    const size_t entry = entries.emplace_back(steps.try_emplace(launch.step, steps.size()).first->second);
    if (entry == kernels.size())
      kernels.push_back({.kernel = launch.step->kernel,
                         .line = launch.step->line,
                         .global = launch.global,
                         .local = launch.local,
                         .layer = launch.step->layer});
    ++kernels[entry].launches;
  }
  return entries;
}

void summarise(const runtime::Schedule& schedule, const std::vector<tune::CallTimes>& calls, BenchResult& result) {
  const std::vector<size_t> entries = list_kernels(schedule, result.kernels);
  std::vector times(result.kernels.size(), std::vector<double>(calls.size()));
  std::vector<double> totals;
  for (size_t call = 0; call < calls.size(); ++call) {
    totals.push_back(tune::kernel_time(calls[call]));
    for (size_t launch = 0; launch < entries.size(); ++launch) {
      const runtime::LaunchTime time = calls[call][launch];
      times[entries[launch]][call] += time.duration;
      if (call < kTracedCalls) result.trace.push_back({entries[launch], time.start, time.duration});
    }
  }
  result.calls = calls.size();
  result.time = tune::spread_of(std::move(totals));
  double sum = 0;
  for (size_t i = 0; i < times.size(); ++i)
    sum += (result.kernels[i].time = tune::spread_of(std::move(times[i]))).median;
  for (size_t launch = 0; launch < entries.size(); ++launch) {
    KernelBench& kernel = result.kernels[entries[launch]];
    if (kernel.time.median <= 0) continue;
    const double nanoseconds = kernel.time.median * 1e3;
    kernel.share = kernel.time.median / sum;
    kernel.gflops += static_cast<double>(schedule.launches[launch].flops) / nanoseconds;
    kernel.gigabytes_per_second += static_cast<double>(schedule.launches[launch].bytes) / nanoseconds;
  }
}

std::vector<LayerBench> list_layers(const std::vector<KernelBench>& kernels) {
  std::map<std::string, LayerBench> functions;
  std::set<std::string> seen;
  for (const KernelBench& kernel : kernels) {
    if (kernel.layer.empty()) continue;
    LayerBench& layer = functions[ir::function_of_layer(kernel.layer)];
    layer.calls += seen.insert(kernel.layer).second ? 1 : 0;
    layer.launches += kernel.launches;
    layer.time += kernel.time.median;
    layer.share += kernel.share;
    layer.gflops += kernel.gflops * kernel.time.median;
  }
  std::vector<LayerBench> layers;
  for (auto& [name, layer] : functions) {
    layer.function = name;
    if (layer.time > 0) layer.gflops /= layer.time;
    layers.push_back(std::move(layer));
  }
  std::ranges::stable_sort(layers, std::greater(), &LayerBench::time);
  return layers;
}

double median_gaps(const std::vector<tune::CallTimes>& calls) {
  std::vector<double> gaps;
  for (const tune::CallTimes& call : calls) {
    double gap = 0;
    for (size_t i = 1; i < call.size(); ++i) gap += call[i].start - call[i - 1].start - call[i - 1].duration;
    gaps.push_back(gap);
  }
  return std::max(tune::spread_of(std::move(gaps)).median, 0.0);
}

/// The constants are on the device already.
tune::Spread time_by_wall_clock(runtime::Function& function, runtime::Arguments& arguments, double seconds,
                                const Monitor& monitor) {
  constexpr size_t kFewestCalls = 3;
  std::vector<runtime::TensorView> views;
  for (size_t param = 0; param < arguments.tensors.size(); ++param) {
    if (!function.plan().params[param].is_constant) views.push_back(arguments.tensors[param].view());
  }
  std::vector<double> times;
  const auto end = std::chrono::steady_clock::now() + std::chrono::duration<double>(seconds);
  while (times.size() < kFewestCalls || std::chrono::steady_clock::now() < end) {
    monitor.poll();
    times.push_back(function.timed_call(views, arguments.bindings));
  }
  return tune::spread_of(std::move(times));
}

}  // namespace

std::vector<BenchResult> bench(const Implementation& implementation, std::span<const DevicePtr> devices,
                               const BenchOptions& options, const Monitor& monitor) {
  if (std::ranges::find(devices, nullptr) != devices.end())
    throw UsageError("the reference interpreter has no kernels to time");
  validate(options.timing);
  const std::vector<std::string> names = implementation.names();
  std::vector<BenchResult> results(names.size());
  share_out(names, devices, monitor, [&](size_t i, const DevicePtr& device) {
    monitor.begin(names[i], "building the kernels");
    const runtime::Program program = implementation.program(names[i], device->info());
    const runtime::FunctionPlan& plan = program.plan.functions[0];
    const bool is_whole = is_model(plan) || std::ranges::any_of(plan.params, &runtime::Variable::is_constant);
    runtime::Function function =
        is_whole ? implementation.load_as_shipped(program, device) : implementation.load(program, device);
    verify::ReferenceOptions own =
        implementation.options_for(names[i], {.inputs = options.inputs, .interpreter = options.interpreter});
    own.interpreter.cancelled = monitor.cancelled;
    const verify::InputMaker inputs = implementation.inputs(names[i], own);
    runtime::Arguments arguments = inputs.make(verify::FloatInputs::Signed);
    function.load(arguments);
    results[i] = {names[i], name_of(device), inputs.chosen_sizes()};
    results[i].is_half_emulated = implementation.emulates_half(plan, device->info());
    monitor.begin(names[i], "timing");
    const std::vector<tune::CallTimes> calls = tune::measure(function, options.timing, monitor);
    summarise(function.schedule(), calls, results[i]);
    if (!is_whole) return;
    results[i].model = {time_by_wall_clock(function, arguments, options.timing.seconds / 2, monitor),
                        median_gaps(calls), function.schedule().set_up.size(),
                        memory_use(function.schedule(), device->info()), list_layers(results[i].kernels)};
  });
  std::ranges::stable_sort(results, std::greater(), [](const BenchResult& result) { return result.time.median; });
  return results;
}

}  // namespace tir2cl::driver
