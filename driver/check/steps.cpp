#include "driver/check/steps.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "verify/equivalence/changes.h"

namespace tir2cl::driver {

using runtime::FunctionPlan;

void require_runnable(const Implementation& implementation, const DevicePtr& device) {
  if (implementation.kernels && !device) throw UsageError("the reference interpreter runs TIR, not OpenCL");
}

verify::ReferenceOptions options_for(const Subject& subject, verify::ReferenceOptions options, const Monitor& monitor) {
  options.interpreter.cancelled = monitor.cancelled;
  return subject.implementation.options_for(subject.name, options);
}

verify::Comparisons compare_with_expected(
    const FunctionPlan& signature, const std::vector<std::optional<runtime::Tensor>>& expect,
    const verify::Tensors& actual, const std::function<verify::Comparisons(const verify::Tensors& expected)>& judge) {
  if (expect.empty()) return {};
  verify::Tensors expected = actual;
  for (size_t i = 0; i < expect.size(); ++i) {
    const std::optional<runtime::Tensor>& given = expect[i];
    if (!given) continue;
    if (given->dtype != actual[i].dtype || given->shape != actual[i].shape) {
      throw InputError(fmt::format("`{}` is {}, but what it is expected to hold is {}", signature.params[i].name,
                                   describe(actual[i].dtype, actual[i].shape), describe(given->dtype, given->shape)));
    }
    expected[i] = *given;
  }
  verify::Comparisons comparisons = judge(expected);
  std::erase_if(comparisons, [&](const verify::ParamComparison& comparison) { return !expect[comparison.param]; });
  return comparisons;
}

bool has_agreed(const CheckResult& result) {
  return all_passed(result.comparisons) && all_passed(result.expectations) && result.error.empty() &&
         !(result.layers && result.layers->first_wrong);
}

std::array<ir::interpreter::Options, 2> apply_argument_files(const std::array<Subject, 2>& sides,
                                                             verify::ReferenceOptions& options,
                                                             const Monitor& monitor) {
  std::array<std::set<uint32_t>, 2> waived;
  for (const size_t side : {0, 1}) {
    options = options_for(sides[side], options, monitor);
    waived[side] = std::exchange(options.interpreter.waived_races, {});
  }
  std::array interpreters{options.interpreter, options.interpreter};
  for (const size_t side : {0, 1}) {
    std::set<uint32_t>& lines = interpreters[side].waived_races = waived[side];
    if (sides[0].tir() != nullptr && sides[1].tir() != nullptr && !waived[1 - side].empty())
      lines.merge(verify::corresponding_lines(*sides[1 - side].tir(), waived[1 - side], *sides[side].tir()));
  }
  return interpreters;
}

void require_same_params(const FunctionPlan& old_plan, const FunctionPlan& new_plan, const runtime::Bindings& sizes) {
  if (old_plan.params.size() != new_plan.params.size()) {
    throw InputError(fmt::format("the old `{}` has {} parameters, and the new one {}", old_plan.name,
                                 old_plan.params.size(), new_plan.params.size()));
  }
  for (size_t i = 0; i < old_plan.params.size(); ++i) {
    const auto type = [&](const FunctionPlan& plan) {
      return describe(plan.params[i].dtype, evaluate(plan.params[i].shape, sizes));
    };
    if (type(old_plan) == type(new_plan)) continue;
    throw InputError(fmt::format("`{}` was {} and is now {}, so the two cannot take the same inputs",
                                 old_plan.params[i].name, type(old_plan), type(new_plan)));
  }
}

void note_comparisons(const verify::Comparisons& comparisons, DiffResult& result) {
  for (const verify::ParamComparison& comparison : comparisons) {
    result.comparisons.push_back(comparison);
    if (comparison.unequal > 0)
      result.verdict =
          std::max(result.verdict, comparison.passed() ? DiffResult::WithinRounding : DiffResult::Different);
  }
}

void race_sides(const std::array<Subject, 2>& sides, std::span<runtime::Function> kernels,
                const tune::TimingOptions& timing, const Monitor& monitor, DiffResult& result) {
  monitor.begin(result.function, "timing both sides");
  result.speed = tune::race(kernels[0], kernels[1], timing, monitor);
  for (const size_t side : {0, 1})
    result.is_half_emulated |=
        sides[side].implementation.emulates_half(kernels[side].plan(), kernels[side].device().info());
}

}  // namespace tir2cl::driver
