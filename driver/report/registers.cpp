#include "driver/report/registers.h"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>

namespace tir2cl::driver::html {
namespace {

/// For all kernels together, and again for any one of them. A model has many, and Mesa takes seconds over a large one.
constexpr std::chrono::seconds kTimeLimit(20);

struct Request {
  const runtime::KernelSource* kernel;
  const std::string* build_options;
  double microseconds = 0;
};

std::vector<Request> slowest_first(std::span<const FunctionContent> functions) {
  std::vector<Request> requests;
  for (const FunctionContent& function : functions) {
    for (const Side& side : function.sides) {
      std::map<std::string, double> times;
      for (size_t i = 0; side.times && i < side.times->kernels.size(); ++i)
        times[side.times->kernels[i].kernel] += side.times->kernels[i].time.median;
      for (const runtime::KernelSource& kernel : side.code.program.kernels)
        requests.push_back({&kernel, &side.code.program.plan.build_options, times[kernel.name]});
    }
  }
  std::ranges::stable_sort(requests, std::greater(), &Request::microseconds);
  return requests;
}

}  // namespace

Registers count_registers(std::span<const FunctionContent> functions, const codegen::Target& target,
                          const std::string& runner, const Monitor& monitor) {
  std::optional<adreno::MesaCompiler> mesa;
  try {
    mesa.emplace(target, kTimeLimit.count(), runner);
  } catch (const std::runtime_error& error) {
    return {.why_missing = error.what()};
  }
  Registers registers{.mesa_version = mesa->version(), .adreno_model = mesa->model()};
  const auto end = std::chrono::steady_clock::now() + kTimeLimit;
  for (const auto& [kernel, build_options, microseconds] : slowest_first(functions)) {
    if (registers.code.contains(kernel->source) || registers.failures.contains(kernel->source)) continue;
    monitor.poll();
    if (std::chrono::steady_clock::now() > end) {
      registers.why_missing = fmt::format(
          "Mesa's {} seconds went to slower kernels\nhelp: `tir2cl disasm --target {} --summary` compiles them all",
          kTimeLimit.count(), target.name);
      break;
    }
    monitor.begin(kernel->name, "counting registers with Mesa");
    try {
      registers.code[kernel->source] = mesa->compile(*kernel, *build_options);
    } catch (const std::runtime_error& error) {
      registers.failures[kernel->source] = error.what();
    }
  }
  return registers;
}

}  // namespace tir2cl::driver::html
