#include "driver/check/reference.h"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <utility>

#include "driver/check/interpret.h"

namespace tir2cl::driver {
namespace {

using ir::interpreter::Finding;
using runtime::Tensor;

/// For functions that assert something of their sizes.
constexpr int64_t kOtherSizes[] = {64, 1};

constexpr uint64_t kMaxRoundingRuns = 48;
constexpr std::chrono::seconds kRoundingTime(5);
/// A handful of elements may each need many tries to tip over a threshold. Of more, some tip in every try.
constexpr size_t kFewElements = 24;
/// A few samples of an error underestimate its range.
constexpr double kSpreadMargin = 3;

size_t count_wrong(const Comparisons& comparisons) {
  size_t wrong = 0;
  for (const Comparison& comparison : comparisons) wrong += comparison.wrong;
  return wrong;
}

bool has(const ir::interpreter::Outcome& outcome, Finding::Kind kind) {
  return std::ranges::find(outcome.findings, kind, &Finding::kind) != outcome.findings.end();
}

/// The share of NaN in the float tensor that has most.
double share_of_nan(const std::vector<Tensor>& tensors) {
  constexpr size_t kSamples = 1021;
  double most = 0;
  for (const Tensor& tensor : tensors) {
    size_t count = 0;
    for (size_t i = 0; i < kSamples && is_float(tensor.dtype) && !tensor.bytes.empty(); ++i) {
      count += std::isnan(tensor.get(i * tensor.size() / kSamples).to_double()) ? 1 : 0;
    }
    most = std::max(most, static_cast<double>(count) / kSamples);
  }
  return most;
}

InputMaker make_inputs(const ir::Function& function, const ReferenceOptions& options, int64_t default_size) {
  runtime::FunctionPlan signature = signature_of(function);
  // An accumulator is read too. Only a run shows whether that is before it is written.
  for (runtime::Variable& param : signature.params) {
    if (may_write(param.access)) param.access = runtime::Access::Write;
  }
  InputMaker inputs(std::move(signature), options.inputs, default_size);
  inputs.fit_integers(function, options.interpreter);
  return inputs;
}

}  // namespace

bool all_passed(const Comparisons& comparisons) { return count_wrong(comparisons) == 0; }

Reference::Reference(const ir::Function& function, ReferenceOptions options)
    : function_(function), options_(std::move(options)), inputs_(make_inputs(function, options_, kDefaultSize)) {
  run_first_trial();
  for (const int64_t size : kOtherSizes) {
    if (!has(outcome_, Finding::FailedAssertion) || inputs_.chosen_sizes().empty()) break;
    inputs_ = make_inputs(function, options_, size);
    run_first_trial();
  }
  rounding_ = rounding_of(function, outcome_.sum_length);
  if (outcome_.failed() || !inputs_.draws_floats()) return;

  // Any wrong kernel can give NaN, so a trial that is full of it shows little.
  if (const double share = share_of_nan(trials_[0].expected); share > 0.1) {
    Trial positive;
    if (!run(positive, FloatInputs::Positive).failed() && share_of_nan(positive.expected) < share)
      trials_[0] = std::move(positive);
  }
  if (Trial exact; outcome_.sum_length > 0 && !run(exact, FloatInputs::SmallIntegers).failed())
    trials_.push_back(std::move(exact));
}

void Reference::run_first_trial() {
  trials_.resize(1);
  outcome_ = run(trials_[0], FloatInputs::Signed);
  if (!has(outcome_, Finding::ReadBlank)) return;
  std::vector<Finding> reads;
  for (const Finding& finding : outcome_.findings) {
    const std::optional<size_t> param = find_param(function_, finding.memory);
    if (finding.kind != Finding::ReadBlank || !param) continue;
    inputs_.treat_as_input(*param);
    reads.push_back(finding);
  }
  outcome_ = run(trials_[0], FloatInputs::Signed);
  outcome_.findings.insert(outcome_.findings.begin(), reads.begin(), reads.end());
}

ir::interpreter::Outcome Reference::run(Trial& trial, FloatInputs floats) const {
  trial = {.arguments = inputs_.make(floats), .floats = floats};
  runtime::Arguments results = trial.arguments;
  ir::interpreter::Outcome outcome = interpret(function_, results, inputs_.is_blank(), options_.interpreter);
  trial.expected = std::move(results.tensors);
  return outcome;
}

Comparisons Reference::compare(const Trial& trial, const std::vector<Tensor>& actual) const {
  return compare_params(inputs_.signature(), trial.expected, actual, trial.floats, rounding_, options_.tolerance);
}

Comparisons Reference::judge(const Trial& trial, const std::vector<Tensor>& expected,
                             const std::vector<Tensor>& actual) const {
  std::vector<std::vector<double>> slack(expected.size());
  const auto compare_with_slack = [&] {
    return compare_params(inputs_.signature(), expected, actual, trial.floats, rounding_, options_.tolerance, slack);
  };
  Comparisons comparisons = compare_with_slack();
  if (options_.tolerance.any() || outcome_.failed()) return comparisons;

  const auto deadline = std::chrono::steady_clock::now() + kRoundingTime;
  ir::interpreter::Options options = options_.interpreter;
  for (options.rounding_seed = 1; options.rounding_seed <= kMaxRoundingRuns && !all_passed(comparisons);
       ++options.rounding_seed) {
    runtime::Arguments moved = trial.arguments;
    if (interpret(function_, moved, inputs_.is_blank(), options).failed()) break;
    for (const ParamComparison& comparison : comparisons) {
      const Tensor& plain = trial.expected[comparison.param];
      const double margin = is_float(plain.dtype) ? kSpreadMargin : 1;
      std::vector<double>& allowed = slack[comparison.param];
      allowed.resize(plain.size());
      for (size_t i = 0; i < allowed.size(); ++i) {
        allowed[i] = std::max(allowed[i], margin * distance(plain.get(i), moved.tensors[comparison.param].get(i)));
      }
    }
    const size_t before = count_wrong(std::exchange(comparisons, compare_with_slack()));
    const size_t after = count_wrong(comparisons);
    if ((after > kFewElements && after > before - before / 8) || std::chrono::steady_clock::now() > deadline) break;
  }
  return comparisons;
}

Comparisons compare_params(const runtime::FunctionPlan& signature, const std::vector<Tensor>& expected,
                           const std::vector<Tensor>& actual, FloatInputs floats, const Rounding& rounding,
                           const ToleranceOverrides& overrides, const std::vector<std::vector<double>>& slack) {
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

}  // namespace tir2cl::driver
