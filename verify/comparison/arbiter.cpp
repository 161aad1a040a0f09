#include "verify/comparison/arbiter.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <random>
#include <set>

#include "ir/walk.h"
#include "runtime/text.h"
#include "verify/comparison/interpret.h"
#include "verify/widen.h"

namespace tir2cl::verify {
namespace {

using ir::interpreter::Finding;
using ir::interpreter::Outcome;
using runtime::Tensor;

/// A difference of formulas has to account for this share of the difference that was seen.
constexpr double kLeastShare = 1.0 / 64;
/// How many units in the last place the inputs of kernels are moved by, to see how well conditioned a result is.
constexpr double kInputUlps = 4;

bool is_finite(const Tensor& tensor, size_t i) { return std::isfinite(tensor.get(i).to_double()); }

template <class F>
size_t count_values(const Tensors& tensors, F&& predicate) {
  size_t count = 0;
  for (const Tensor& tensor : tensors) {
    for (size_t i = 0, size = is_float(tensor.dtype) ? tensor.size() : 0; i < size; ++i)
      count += predicate(tensor.get(i).to_double()) ? 1 : 0;
  }
  return count;
}

/// Replaces each element of the float inputs by what `map` makes of it, given the type's epsilon.
template <class F>
runtime::Arguments map_floats(const runtime::FunctionPlan& signature, runtime::Arguments arguments, F&& map) {
  for (size_t param = 0; param < arguments.tensors.size(); ++param) {
    Tensor tensor = arguments.tensors[param];
    if (!is_float(tensor.dtype)) continue;
    const double step = epsilon(static_cast<int>(byte_size(tensor.dtype)) * 8);
    for (size_t i = 0, size = tensor.size(); i < size; ++i)
      tensor.set(i, runtime::Scalar::from_double(tensor.dtype, map(tensor.get(i).to_double(), step)));
    set_argument(signature, param, std::move(tensor), arguments);
  }
  return arguments;
}

std::multiset<double> float_constants(const ir::Function& function) {
  std::multiset<double> values;
  ir::visit_exprs(function.body, [&](const ir::Expr& expr) {
    if (expr->op == ir::Op::Const && std::isfinite(expr->float_value)) values.insert(expr->float_value);
  });
  return values;
}

/// Whether a constant takes so many digits that it is likely the rounded form of another number, as 0.1667 is.
bool looks_rounded(const ir::ExprNode& constant) {
  int exponent = 0;
  const double leading = std::frexp(constant.float_value, &exponent) * (constant.type.is_half() ? 32 : 4096);
  return leading != std::floor(leading);
}

}  // namespace

bool undefines_outputs(const Finding& finding) {
  return finding.diagnostic.severity == ir::Diagnostic::Error && finding.kind != Finding::StoreOutside &&
         finding.kind != Finding::OutputUnwritten;
}

std::string describe_stray_stores(runtime::Function& function) {
  return runtime::join(function.stray_stores(), "; ", [&](const runtime::StrayStore& stray) {
    return fmt::format("{} stored outside `{}`, the first at index {}",
                       stray.count == 1 ? "1 element is" : fmt::format("{} elements are", stray.count),
                       function.schedule().variables[stray.variable].variable->name, stray.element);
  });
}

std::string new_stray_stores(const std::array<runtime::Function*, 2>& sides) {
  const auto describe = [&](size_t side) { return sides[side] != nullptr ? describe_stray_stores(*sides[side]) : ""; };
  const std::string strays = describe(1);
  return describe(0) != strays ? strays : "";
}

Arbiter::Arbiter(std::array<Side, 2> sides, const Reference* reference, const InputMaker& inputs,
                 ToleranceOverrides tolerance)
    : sides_(std::move(sides)),
      reference_(reference),
      signature_(inputs.signature()),
      is_blank_(inputs.is_blank()),
      tolerance_(tolerance) {}

Tensors Arbiter::run(size_t side, const runtime::Arguments& arguments, Outcome* outcome) {
  if (sides_[side].kernels != nullptr) return sides_[side].kernels->run(arguments);
  runtime::Arguments results = arguments;
  Outcome seen = interpret(*sides_[side].tir, results, is_blank_, sides_[side].interpreter);
  if (outcome != nullptr) *outcome = std::move(seen);
  return visible(std::move(results.tensors));
}

Tensors Arbiter::run_precisely(size_t side, const ir::Function& widened, const Probe& probe) const {
  return visible(interpret_widened(widened, probe.arguments, sides_[side].interpreter));
}

Tensors Arbiter::visible(Tensors results) const {
  if (!view_) return results;
  const auto& [param, elements] = *view_;
  Tensors part(results.size());
  part[param] = Tensor(results[param].dtype, {std::ssize(elements)});
  for (size_t i = 0; i < elements.size(); ++i) part[param].set(i, results[param].get(elements[i]));
  return part;
}

/// An input is one that the function was meant for if it brings no fault that ordinary inputs do not.
bool Arbiter::is_valid(const Outcome& outcome) const {
  return std::ranges::all_of(outcome.findings, [&](const Finding& finding) {
    const auto is_alike = [&](const Finding& usual) {
      return usual.kind == finding.kind && usual.memory == finding.memory;
    };
    const bool is_harmless = finding.kind == Finding::ReadUnwritten || finding.kind == Finding::MostlyOutside ||
                             finding.is_waived || (view_ && finding.kind == Finding::OutputUnwritten);
    return !undefines_outputs(finding) &&
           (is_harmless || std::ranges::any_of(reference_->outcome().findings, is_alike));
  });
}

Ruling Arbiter::rule(const Probe& probe) {
  Ruling ruling;
  Results results;
  Trial trial{.arguments = probe.arguments, .floats = probe.floats};
  const auto is_meant_for = [&] {
    return reference_ == nullptr || !trial.expected.empty() || is_valid(reference_->run(trial));
  };
  if (interprets_both()) {
    Outcome outcome;
    results[0] = run(0, probe.arguments, &outcome);
    if (!is_valid(outcome)) return ruling;
    results[1] = run(1, probe.arguments, &outcome);
    for (const Finding& finding : outcome.findings) {
      if (undefines_outputs(finding)) ruling.errors.push_back(finding.diagnostic);
    }
  } else {
    // Kernels may crash or hang on an input that they were not meant for.
    if (probe.may_be_invalid && !is_meant_for()) return ruling;
    results = {run(0, probe.arguments), run(1, probe.arguments)};
    ruling.stray_store = new_stray_stores({sides_[0].kernels, sides_[1].kernels});
  }
  for (const Tensor& tensor : results[0]) ruling.is_all_nan.push_back(is_all_nan(tensor));
  if (!ruling.errors.empty() || !ruling.stray_store.empty()) {
    ruling.kind = Ruling::Undefined;
    return ruling;
  }
  if (tolerance_.atol && !ordinary_magnitude_) ordinary_magnitude_ = largest_output(results[0]);
  ruling.comparisons = compare(probe, results);
  // The user's own tolerances are meant for ordinary inputs, and are all that those are judged by.
  if (!all_passed(ruling.comparisons) && !(tolerance_.any() && probe.is_ordinary)) {
    if (!interprets_both() && !is_meant_for()) return {};
    ruling.comparisons = interprets_both() ? compare_formulas(probe, results, ruling.comparisons)
                                           : compare_kernels(probe, std::move(results), trial);
  }
  ruling.kind = all_passed(ruling.comparisons) ? Ruling::Agree : Ruling::Differ;
  return ruling;
}

/// With TIR to look further, a `float16` sum gets no allowance for its length here.
Comparisons Arbiter::compare(const Probe& probe, const Results& results, const Slack& slack) const {
  Rounding rounding =
      reference_ != nullptr ? reference_->rounding() : rounding_of(signature_, probe.arguments.bindings);
  if (reference_ != nullptr && rounding.has_half_sums()) rounding.measured_error = 0;
  ToleranceOverrides tolerance = tolerance_;
  if (tolerance.atol && ordinary_magnitude_ > 0 && !probe.is_ordinary)
    *tolerance.atol *= std::max(1.0, largest_output(results[0]) / ordinary_magnitude_.value_or(1));
  return compare_params(signature_, results[0], results[1], probe.floats, rounding, tolerance, slack);
}

double Arbiter::largest_output(const Tensors& results) const {
  double largest = 0;
  for (size_t param = 0; param < results.size(); ++param) {
    for (size_t i = 0, size = may_write(signature_.params[param].access) ? results[param].size() : 0; i < size; ++i) {
      if (is_finite(results[param], i)) largest = std::max(largest, std::fabs(results[param].get(i).to_double()));
    }
  }
  return largest;
}

Comparisons Arbiter::compare_formulas(const Probe& probe, const Results& results, const Comparisons& failed) {
  Results precise;
  for (const size_t side : {0, 1}) {
    if (widened_.size() == side) widened_.push_back(to_float64(*sides_[side].tir));
    precise[side] = run_precisely(side, widened_[side], probe);
  }
  const double ulps = 4 * epsilon(reference_->rounding().value_bits);
  std::optional<bool> has_room;
  const auto compare_beyond = [&](const Slack& spread) {
    Slack slack(results[0].size());
    for (const ParamComparison& comparison : failed) {
      const size_t param = comparison.param;
      const Tensor& old_values = results[0][param];
      const Tensor& new_values = results[1][param];
      slack[param].resize(comparison.passed() ? 0 : old_values.size());
      for (size_t i = 0; i < slack[param].size(); ++i) {
        const runtime::Scalar value = precise[0][param].get(i);
        const double gap = distance(value, precise[1][param].get(i));
        const double seen = distance(old_values.get(i), new_values.get(i));
        const double rounded =
            is_float(value.dtype) && is_finite(precise[0][param], i) ? ulps * std::fabs(value.to_double()) : 0;
        const double allowed = rounded + (spread.empty() || spread[param].empty() ? 0 : spread[param][i]);
        bool is_real = gap > allowed && (gap >= kLeastShare * seen || seen == HUGE_VAL);
        if (!is_real && is_finite(old_values, i) && !is_finite(new_values, i)) {
          if (!has_room) has_room = is_far_from_overflow(0, probe, results[0]);
          is_real = *has_room;
        }
        slack[param][i] = is_real ? 0 : HUGE_VAL;
      }
    }
    return compare(probe, results, slack);
  };
  const Comparisons comparisons = compare_beyond({});
  return all_passed(comparisons) ? comparisons : compare_beyond(spread_of_constants(probe, precise));
}

/// How far the results move when the constants that one side has more often move by their own rounding error.
Slack Arbiter::spread_of_constants(const Probe& probe, const Results& precise) const {
  Slack spread(precise[0].size());
  for (const size_t side : {0, 1}) {
    const std::multiset<double> own = float_constants(*sides_[side].tir);
    const std::multiset<double> others = float_constants(*sides_[1 - side].tir);
    for (const auto& [first_sign, alternates] : {std::pair(1, false), {-1, false}, {1, true}}) {
      std::map<double, int> signs;
      const ir::Function nudged = to_float64(
          *sides_[side].tir, [&, first_sign = first_sign, alternates = alternates](const ir::ExprNode& constant) {
            const double value = constant.float_value;
            if (!std::isfinite(value) || own.count(value) <= others.count(value) || !looks_rounded(constant))
              return value;
            const int sign =
                signs.try_emplace(value, alternates && signs.size() % 2 == 1 ? -first_sign : first_sign).first->second;
            return value * (1 + sign * epsilon(constant.type.bits));
          });
      if (signs.size() < (alternates ? 2 : 1)) continue;
      const Tensors moved = run_precisely(side, nudged, probe);
      for (size_t param = 0; param < moved.size(); ++param) {
        if (may_write(signature_.params[param].access))
          widen_slack(spread[param], precise[side][param], moved[param], kSpreadMargin);
      }
    }
  }
  return spread;
}

Comparisons Arbiter::compare_kernels(const Probe& probe, Results results, const Trial& trial) {
  std::array<std::optional<bool>, 2> has_room;
  for (size_t param = 0; param < results[0].size(); ++param) {
    for (size_t i = 0, size = results[0][param].size(); i < size; ++i) {
      const std::array are_finite{is_finite(results[0][param], i), is_finite(results[1][param], i)};
      if (are_finite[0] && are_finite[1]) continue;
      const size_t side = are_finite[0] ? 0 : 1;
      if (are_finite[side] && !has_room[side]) has_room[side] = is_far_from_overflow(side, probe, results[side]);
      // Near the end of the range, the order of a sum decides whether it overflows.
      if (!are_finite[side] || has_room[side] == false) results[1][param].set(i, results[0][param].get(i));
    }
  }
  if (reference_ != nullptr && !tolerance_.any()) return reference_->judge(trial, results[0], results[1]);
  // A spread would hide, in a long `float16` sum, what ordinary and exact inputs are there to show.
  if (probe.is_ordinary) return compare(probe, results);
  const auto with_moved_inputs = [&](uint64_t seed) {
    std::mt19937_64 random(seed);
    const auto move = [&](double value, double step) {
      return value * (1 + kInputUlps * step * (2 * fraction(random) - 1));
    };
    return std::optional(run(0, map_floats(signature_, probe.arguments, move)));
  };
  return compare_with_spread([&](const Slack& slack) { return compare(probe, results, slack); }, results[0],
                             with_moved_inputs, kSpreadMargin);
}

/// Whether a side overflows nowhere, not even with inputs that are twice as large.
bool Arbiter::is_far_from_overflow(size_t side, const Probe& probe, const Tensors& results) {
  const auto is_lost = [](double value) { return !std::isfinite(value); };
  const Tensors doubled =
      run(side, map_floats(signature_, probe.arguments, [](double value, double) { return 2 * value; }));
  return count_values(results, [](double value) { return std::isinf(value); }) == 0 &&
         count_values(doubled, is_lost) <= count_values(results, is_lost);
}

}  // namespace tir2cl::verify
