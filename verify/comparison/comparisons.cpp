#include "verify/comparison/comparisons.h"

#include <algorithm>
#include <chrono>
#include <utility>

#include "verify/interpreter/interpreter.h"

namespace tir2cl::verify {
namespace {

constexpr uint64_t kMaxRoundingRuns = 48;
constexpr std::chrono::seconds kRoundingTime(5);
/// A handful of elements may each need many tries to tip over a threshold. Of more, some tip in every try.
constexpr size_t kFewElements = 24;

size_t count_wrong(const Comparisons& comparisons) {
  size_t wrong = 0;
  for (const Comparison& comparison : comparisons) wrong += comparison.wrong;
  return wrong;
}

}  // namespace

bool all_passed(const Comparisons& comparisons) { return count_wrong(comparisons) == 0; }

void widen_slack(std::vector<double>& slack, const runtime::Tensor& plain, const runtime::Tensor& moved,
                 double margin) {
  slack.resize(plain.size());
  for (size_t i = 0; i < slack.size(); ++i)
    slack[i] = std::max(slack[i], (is_float(plain.dtype) ? margin : 1) * distance(plain.get(i), moved.get(i)));
}

Comparisons compare_with_spread(const std::function<Comparisons(const Slack&)>& compare, const Tensors& plain,
                                const std::function<std::optional<Tensors>(uint64_t)>& disturbed, double margin) {
  const auto deadline = std::chrono::steady_clock::now() + kRoundingTime;
  Slack slack(plain.size());
  Comparisons comparisons = compare(slack);
  for (uint64_t seed = 1; seed <= kMaxRoundingRuns && !all_passed(comparisons); ++seed) {
    const std::optional<Tensors> moved = disturbed(seed);
    if (!moved) break;
    for (const ParamComparison& each : comparisons)
      widen_slack(slack[each.param], plain[each.param], (*moved)[each.param], margin);
    const size_t before = count_wrong(std::exchange(comparisons, compare(slack)));
    const size_t after = count_wrong(comparisons);
    if ((after > kFewElements && after > before - before / 8) || std::chrono::steady_clock::now() > deadline) break;
  }
  return comparisons;
}

Comparisons compare_params(const runtime::FunctionPlan& signature, const Tensors& expected, const Tensors& actual,
                           FloatInputs floats, const Rounding& rounding, const ToleranceOverrides& overrides,
                           const Slack& slack) {
  const bool from_small_integers = floats == FloatInputs::SmallIntegers;
  Comparisons comparisons;
  for (size_t i = 0; i < expected.size(); ++i) {
    if (signature.params[i].memory == runtime::MemoryKind::Scalar) continue;
    const bool is_output = may_write(signature.params[i].access);
    const Tolerance tolerance =
        is_output ? default_tolerance(expected[i], rounding, from_small_integers, overrides) : Tolerance();
    const Comparison comparison =
        compare(expected[i], actual[i], tolerance, slack.empty() ? std::span<const double>() : slack[i]);
    if (!is_output && comparison.unequal == 0) continue;
    const std::string index =
        ir::interpreter::describe_index(expected[i].shape, static_cast<int64_t>(comparison.worst));
    comparisons.push_back({comparison, i, signature.params[i].name, index, from_small_integers});
  }
  return comparisons;
}

}  // namespace tir2cl::verify
