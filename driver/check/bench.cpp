#include "driver/check/bench.h"

#include <algorithm>

#include "driver/check/request.h"
#include "verify/comparison/interpret.h"
#include "verify/inputs/fitting.h"

namespace tir2cl::driver {
namespace {

constexpr size_t kTracedCalls = 16;

/// Adds an entry for each step that is launched, with its work per call. Gives the entry of each launch.
std::vector<size_t> list_kernels(const runtime::Schedule& schedule, std::vector<KernelBench>& kernels) {
  std::vector<const runtime::Launch*> steps;
  std::vector<size_t> entries;
  for (const runtime::ScheduledLaunch& launch : schedule.launches) {
    const size_t entry = entries.emplace_back(std::ranges::find(steps, launch.step) - steps.begin());
    if (entry == steps.size()) {
      steps.push_back(launch.step);
      kernels.push_back({launch.step->kernel, launch.step->line, launch.global, launch.local});
    }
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

}  // namespace

std::vector<BenchResult> bench(const Implementation& implementation, std::span<const DevicePtr> devices,
                               const BenchOptions& options, const Monitor& monitor) {
  if (std::ranges::find(devices, nullptr) != devices.end())
    throw UsageError("the reference interpreter has no kernels to time");
  validate(options.timing);
  const std::vector<std::string> names = implementation.names();
  std::vector<BenchResult> results(names.size());
  share_out(names, devices, monitor, [&](size_t i, const DevicePtr& device) {
    runtime::Function function = implementation.load(names[i], device);
    verify::ReferenceOptions own =
        implementation.options_for(names[i], {.inputs = options.inputs, .interpreter = options.interpreter});
    own.interpreter.cancelled = monitor.cancelled;
    const ir::Function* tir = implementation.find(names[i]);
    verify::InputMaker inputs(tir != nullptr ? verify::signature_of(*tir) : function.plan(), own.inputs);
    if (tir != nullptr) {
      const verify::Roles roles(*tir);
      verify::fit_sizes(*tir, roles, own.interpreter, inputs);
      verify::fit_integers(*tir, roles, own.interpreter, inputs);
    } else {
      inputs.keep_integers_small();
    }
    function.load(inputs.make(verify::FloatInputs::Signed));
    results[i] = {names[i], name_of(device), inputs.chosen_sizes()};
    results[i].is_half_emulated = implementation.emulates_half(function.plan(), device->info());
    summarise(function.schedule(), tune::measure(function, options.timing, monitor), results[i]);
  });
  std::ranges::stable_sort(results, std::greater(), [](const BenchResult& result) { return result.time.median; });
  return results;
}

}  // namespace tir2cl::driver
