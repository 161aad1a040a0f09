#include "driver/check/check.h"

#include <fmt/core.h>

#include <chrono>
#include <future>

#include "driver/check/culprit.h"
#include "driver/check/interpret.h"

namespace tir2cl::driver {
namespace {

using runtime::Tensor;

Comparisons compare_with_expected(const Reference& reference, const std::vector<std::optional<Tensor>>& expect,
                                  const std::vector<Tensor>& actual) {
  if (expect.empty()) return {};
  std::vector<Tensor> expected = actual;
  for (size_t i = 0; i < expect.size(); ++i) {
    const std::optional<Tensor>& given = expect[i];
    if (!given) continue;
    if (given->dtype != actual[i].dtype || given->shape != actual[i].shape) {
      throw InputError(fmt::format("`{}` is {}, but what it is expected to hold is {}",
                                   reference.inputs().signature().params[i].name,
                                   describe(actual[i].dtype, actual[i].shape), describe(given->dtype, given->shape)));
    }
    expected[i] = *given;
  }
  Comparisons comparisons = reference.judge(reference.trials()[0], expected, actual);
  std::erase_if(comparisons, [&](const ParamComparison& comparison) { return !expect[comparison.param]; });
  return comparisons;
}

void check_on_device(const ir::Function& function, const Reference& reference, runtime::Function device,
                     const CheckOptions& options, CheckResult& result) {
  for (const Trial& trial : reference.trials()) {
    const std::vector<Tensor> actual = device.run(trial.arguments);
    if (&trial == reference.trials().data())
      result.expectations = compare_with_expected(reference, options.expect, actual);
    const Comparisons comparisons = reference.judge(trial, trial.expected, actual);
    result.comparisons.insert(result.comparisons.end(), comparisons.begin(), comparisons.end());
    if (all_passed(comparisons)) continue;
    result.culprit = find_culprit(function, reference, trial, device, options.reference);
    return;
  }
}

CheckResult::Status check_function(const Implementation& implementation, const ir::Function& function,
                                   const DevicePtr& device, const CheckOptions& options, CheckResult& result) {
  std::future<runtime::Function> loaded;
  if (device) loaded = std::async(std::launch::async, [&] { return implementation.load(function.name, device); });
  const Reference reference(function, options.reference);
  result.diagnostics = diagnostics_of(reference.outcome());
  result.chosen_sizes = reference.inputs().chosen_sizes();
  if (reference.outcome().failed()) return CheckResult::Faulty;
  if (device) {
    check_on_device(function, reference, loaded.get(), options, result);
  } else {
    result.expectations = compare_with_expected(reference, options.expect, reference.trials()[0].expected);
  }
  return all_passed(result.comparisons) && all_passed(result.expectations) ? CheckResult::Passed
                                                                           : CheckResult::Mismatch;
}

}  // namespace

std::vector<CheckResult> check(const Implementation& implementation, std::span<const DevicePtr> devices,
                               const CheckOptions& options, const Monitor& monitor) {
  if (implementation.functions.empty()) throw UsageError("there is no TIR to check against");
  CheckOptions watched = options;
  watched.reference.interpreter.cancelled = monitor.cancelled;
  std::vector<CheckResult> results(implementation.functions.size());
  share_out(implementation.names(), devices, monitor, [&](size_t i, const DevicePtr& device) {
    const auto start = std::chrono::steady_clock::now();
    CheckResult& result = results[i] = {
        .function = implementation.functions[i].name, .status = CheckResult::Faulty, .device = name_of(device)};
    try {
      result.status = check_function(implementation, implementation.functions[i], device, watched, result);
    } catch (const CompileError& error) {
      result.diagnostics = error.diagnostics;
    } catch (const ir::ProgramError& error) {
      result.diagnostics.push_back(error.diagnostic);
    } catch (const InputError& error) {
      if (results.size() == 1) throw;
      result.error = error.what();
    } catch (const DeviceError& error) {
      result.status = CheckResult::DeviceFailed;
      result.error = error.what();
    }
    result.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  });
  return results;
}

}  // namespace tir2cl::driver
