#include "verify/comparison/reference.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "verify/comparison/interpret.h"
#include "verify/inputs/fitting.h"
#include "verify/widen.h"

namespace tir2cl::verify {
namespace {

using ir::interpreter::Finding;
using runtime::Tensor;

/// The share of NaN in the float output that has most.
double share_of_nan(const runtime::FunctionPlan& signature, const std::vector<Tensor>& tensors) {
  double most = 0;
  for (size_t i = 0; i < tensors.size(); ++i) {
    if (may_write(signature.params[i].access)) most = std::max(most, verify::share_of_nan(tensors[i]));
  }
  return most;
}

const ir::Diagnostic& first_error(const ir::interpreter::Outcome& outcome) {
  return std::ranges::find(outcome.findings, ir::Diagnostic::Error,
                           [](const Finding& finding) { return finding.diagnostic.severity; })
      ->diagnostic;
}

}  // namespace

NeededInputs inputs_against_nan(const InputMaker& inputs, size_t output) {
  const std::vector<runtime::Variable>& params = inputs.signature().params;
  NeededInputs needed{.reason =
                          fmt::format("`{}` is all NaN, which any wrong kernel could give too", params[output].name)};
  for (size_t i = 0; i < params.size(); ++i) {
    if (!inputs.is_blank()[i] && is_float(params[i].dtype)) needed.names.push_back(params[i].name);
  }
  return needed;
}

Reference::Reference(const ir::Function& function, ReferenceOptions options)
    : function_(function),
      options_(std::move(options)),
      roles_(function),
      inputs_(inputs_for(function, options_.inputs)) {
  fit_sizes(function, roles_, options_.interpreter, inputs_);
  fit_integers(function, roles_, options_.interpreter, inputs_);
  run_first_trial();
  if (outcome_.failed()) explain_errors();
  rounding_ = rounding_of(function, outcome_.sum_length);
  if (outcome_.failed()) return;
  avoid_nan();
  if (!options_.tries_small_integers || outcome_.sum_length == 0 || !inputs_.draws_floats()) return;
  if (Trial exact; !run(exact, FloatInputs::SmallIntegers).failed()) trials_.push_back(std::move(exact));
}

void Reference::run_first_trial() {
  trials_.resize(1);
  outcome_ = run(trials_[0], FloatInputs::Signed);
  std::vector<Finding> kept;
  for (Finding finding : outcome_.findings) {
    const std::optional<size_t> param = find_param(function_, finding.memory);
    if (!param) continue;
    // A scatter, or a copy into one slice, is meant to leave the rest. Offsets that we made up cover everything.
    const bool is_partial_by_design =
        finding.kind == Finding::OutputUnwritten &&
        !drawn_names(roles_.placement(finding.memory).without(roles_.offsets), false).empty();
    if (finding.kind != Finding::ReadBlank && !is_partial_by_design) continue;
    if (is_partial_by_design) {
      finding.diagnostic.severity = ir::Diagnostic::Warning;
      finding.diagnostic.help =
          "the inputs decide which elements are written, so the others are taken to keep their values";
    }
    inputs_.treat_as_input(*param);
    kept.push_back(std::move(finding));
  }
  if (kept.empty()) return;
  outcome_ = run(trials_[0], FloatInputs::Signed);
  outcome_.findings.insert(outcome_.findings.begin(), kept.begin(), kept.end());
}

/// Asks whether the errors are the function's own, or come from inputs that it was never meant to get.
void Reference::explain_errors() {
  // Any integer may have a meaning that random values break. A float has one only if it becomes an index.
  const auto culprits = [&](ParamSet causes) {
    std::vector<std::string> names = drawn_names(causes, false);
    std::ranges::move(drawn_names(causes & roles_.indices, true), std::back_inserter(names));
    return names;
  };
  ParamSet blamed;
  bool is_all_blamed = true;
  for (const Finding& finding : outcome_.findings) {
    if (finding.diagnostic.severity != ir::Diagnostic::Error) continue;
    is_all_blamed &= !culprits(roles_.causes(finding)).empty();
    blamed |= roles_.causes(finding);
  }
  const ir::Diagnostic error = first_error(outcome_);
  const ParamSet deciding = roles_.conditions | roles_.indices | roles_.counts | roles_.asserted;
  if (std::vector<std::string> names = drawn_names(deciding, true); !names.empty()) {
    Trial sorted;
    if (ir::interpreter::Outcome outcome = run(sorted, FloatInputs::Ascending); !outcome.failed()) {
      needed_ = {std::move(names),
                 fmt::format("it is right for rising probabilities, but random values give, on line {}: {}",
                             error.location.line, error.text)};
      trials_[0] = std::move(sorted);
      outcome_ = std::move(outcome);
      return;
    }
  }
  if (is_all_blamed) needed_ = {culprits(blamed), "no values that were made up avoid the errors above"};
}

/// Any wrong kernel can give NaN, so a trial that is full of it shows little.
void Reference::avoid_nan() {
  constexpr double kHarmlessShare = 0.1;
  double share = share_of_nan(inputs_.signature(), trials_[0].expected);
  for (const FloatInputs floats : {FloatInputs::Positive, FloatInputs::AboveOne}) {
    Trial other;
    if (share <= kHarmlessShare || !inputs_.draws_floats() || run(other, floats).failed()) continue;
    if (const double its = share_of_nan(inputs_.signature(), other.expected); its < share) {
      share = its;
      trials_[0] = std::move(other);
    }
  }
  for (size_t i = 0; i < trials_[0].expected.size(); ++i) {
    const runtime::Variable& param = inputs_.signature().params[i];
    if (may_write(param.access) && is_all_nan(trials_[0].expected[i])) needed_ = inputs_against_nan(inputs_, i);
  }
}

std::vector<std::string> Reference::drawn_names(ParamSet params, bool are_floats) const {
  std::vector<std::string> names;
  for (size_t i = 0; i < function_.parameters.size(); ++i) {
    const runtime::Variable& param = inputs_.signature().params[i];
    if (params.contains(i) && inputs_.is_drawn(i) && is_float(param.dtype) == are_floats) names.push_back(param.name);
  }
  return names;
}

ir::interpreter::Outcome Reference::run(Trial& trial, FloatInputs floats) const {
  trial = {.arguments = inputs_.make(floats), .floats = floats};
  return run(trial);
}

ir::interpreter::Outcome Reference::run(Trial& trial) const {
  runtime::Arguments results = trial.arguments;
  ir::interpreter::Outcome outcome = interpret(function_, results, inputs_.is_blank(), options_.interpreter);
  trial.expected = std::move(results.tensors);
  return outcome;
}

Comparisons Reference::compare(const Trial& trial, const std::vector<Tensor>& actual) const {
  return compare_params(inputs_.signature(), trial.expected, actual, trial.floats, rounding_, options_.tolerance);
}

Comparisons Reference::judge(const Trial& trial, const Tensors& expected, const Tensors& actual) const {
  Rounding rounding = rounding_;
  const auto compare_with = [&](const Slack& slack) {
    return compare_params(inputs_.signature(), expected, actual, trial.floats, rounding, options_.tolerance, slack);
  };
  if (options_.tolerance.any() || outcome_.failed()) return compare_with({});
  if (rounding.has_half_sums()) {
    rounding.measured_error = 0;
    Comparisons comparisons = compare_with({});
    if (all_passed(comparisons)) return comparisons;
    const Tensors precise = interpret_widened(to_float64(function_), trial.arguments, options_.interpreter);
    double largest = 0;
    for (const ParamComparison& each : comparisons)
      largest = std::max(largest, measure_rounding(precise[each.param], trial.expected[each.param]));
    rounding.measured_error = largest;
  }
  const auto with_other_rounding = [&](uint64_t seed) -> std::optional<Tensors> {
    ir::interpreter::Options options = options_.interpreter;
    options.rounding_seed = seed;
    runtime::Arguments moved = trial.arguments;
    if (interpret(function_, moved, inputs_.is_blank(), options).failed()) return std::nullopt;
    return std::move(moved.tensors);
  };
  // A measured tolerance has its margin already.
  return compare_with_spread(compare_with, trial.expected, with_other_rounding,
                             rounding.measured_error ? 1 : kSpreadMargin);
}

}  // namespace tir2cl::verify
