#include "driver/report/roofs.h"

#include <fmt/core.h>

#include <algorithm>

#include "driver/report/assets.h"
#include "tune/timing.h"

namespace tir2cl::driver::html {
namespace {

using runtime::DType;

/// One launch of a kernel of roofs.cl, with vectors of `lanes`. `plan` has its variables.
runtime::Function load(const DevicePtr& device, runtime::FunctionPlan plan, runtime::Launch launch, int64_t lanes) {
  const runtime::KernelSource kernel{launch.kernel, fmt::format("#define VECTOR float{}\n{}", lanes, kRoofKernels)};
  plan.name = launch.kernel;
  plan.steps.emplace_back(std::move(launch));
  return {device, {{kernel}, {{std::move(plan)}}}};
}

/// A roof is the best that the device can do, so this is the least of several times and not their median.
double least_nanoseconds(runtime::Function& function, size_t calls) {
  std::vector<double> times;
  for (const tune::CallTimes& call : function.time(calls)) times.push_back(tune::kernel_time(call) * 1e3);
  return std::max(std::ranges::min(times), 1.0);
}

double measure_arithmetic(const DevicePtr& device, int64_t lanes, const Monitor& monitor) {
  constexpr int64_t kItemsPerUnit = 4096;
  constexpr int64_t kOperationsPerTrip = 16;
  constexpr int64_t kMostTrips = 1 << 20;
  // Long enough for the launch itself not to count.
  constexpr double kEnoughNanoseconds = 2e6;
  constexpr size_t kCalls = 8;
  const int64_t items = kItemsPerUnit * static_cast<int64_t>(std::max<uint64_t>(device->info().compute_units, 1));
  runtime::Function function =
      load(device,
           {.params = {{.name = "trips", .dtype = DType::Int32, .memory = runtime::MemoryKind::Scalar}},
            .temporaries = {{"out", DType::Float32, {lanes}}}},
           {"multiply_add", {"out", "trips"}, {items}}, lanes);
  for (int64_t trips = 16;; trips *= 2) {
    monitor.poll();
    function.prepare({{"trips", runtime::Scalar::from_integer(DType::Int32, trips)}});
    if (least_nanoseconds(function, 2) >= kEnoughNanoseconds || trips == kMostTrips)
      return static_cast<double>(items * trips * lanes * kOperationsPerTrip) / least_nanoseconds(function, kCalls);
  }
}

double measure_copy(const DevicePtr& device, int64_t bytes) {
  constexpr int64_t kLanes = 4;
  constexpr size_t kCalls = 5;
  const int64_t floats = bytes / 4;
  runtime::Function function =
      load(device, {.temporaries = {{"from", DType::Float32, {floats}}, {"to", DType::Float32, {floats}}}},
           {"copy", {"from", "to"}, {floats / kLanes}}, kLanes);
  function.prepare();
  return 2 * static_cast<double>(bytes) / least_nanoseconds(function, kCalls);
}

}  // namespace

Roofs measure_roofs(const DevicePtr& device, const Monitor& monitor) {
  // More than the caches of a GPU hold, and little enough for a phone.
  constexpr uint64_t kCopiedBytes = 64 << 20;
  Roofs roofs{.copied_bytes = static_cast<int64_t>(std::min(kCopiedBytes, device->info().max_allocation_bytes))};
  // A GPU does best with few registers, and a processor with vectors as wide as its own.
  for (const int64_t lanes : {4, 8, 16})
    roofs.gflops = std::max(roofs.gflops, measure_arithmetic(device, lanes, monitor));
  roofs.gigabytes_per_second = measure_copy(device, roofs.copied_bytes);
  return roofs;
}

}  // namespace tir2cl::driver::html
