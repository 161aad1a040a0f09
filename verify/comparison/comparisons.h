#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "verify/comparison/compare.h"
#include "verify/inputs/inputs.h"

// Comparing all parameters of two runs.
namespace tir2cl::verify {

using Tensors = std::vector<runtime::Tensor>;

/// How one parameter came out in one trial.
struct ParamComparison : Comparison {
  size_t param = 0;
  std::string name;
  /// That of the worst element, as in `[0, 3, 7]`.
  std::string index;
  bool from_small_integers = false;
};
using Comparisons = std::vector<ParamComparison>;

bool all_passed(const Comparisons& comparisons);

/// For each parameter, what each element is allowed on top of the tolerance. Either vector may be empty.
using Slack = std::vector<std::vector<double>>;

/// Inputs are listed only if they changed.
Comparisons compare_params(const runtime::FunctionPlan& signature, const Tensors& expected, const Tensors& actual,
                           FloatInputs floats, const Rounding& rounding, const ToleranceOverrides& overrides,
                           const Slack& slack = {});

/// Raises `slack` to `margin` times the distance between each two elements. Integers get no margin.
void widen_slack(std::vector<double>& slack, const runtime::Tensor& plain, const runtime::Tensor& moved, double margin);

/// Repeats `compare` for as long as it fails and more slack helps. The slack is `margin` times how far each element of
/// `plain` has moved in the runs of `disturbed`, which takes a seed, and gives nothing if its run fails.
Comparisons compare_with_spread(const std::function<Comparisons(const Slack&)>& compare, const Tensors& plain,
                                const std::function<std::optional<Tensors>(uint64_t)>& disturbed, double margin);

/// A few samples of an error underestimate its range.
inline constexpr double kSpreadMargin = 3;

}  // namespace tir2cl::verify
