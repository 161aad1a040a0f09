#pragma once

#include <array>
#include <optional>

#include "runtime/function.h"
#include "verify/comparison/reference.h"
#include "verify/inputs/probes.h"

namespace tir2cl::verify {

/// One of two things that should give the same results.
struct Side {
  /// What the interpreter runs, if there are no `kernels`.
  const ir::Function* tir = nullptr;
  runtime::Function* kernels = nullptr;
  ir::interpreter::Options interpreter;
};

/// What one input shows of two sides.
struct Ruling {
  enum Kind : uint8_t {
    /// The old side has no defined result for this input, so the input says nothing.
    Invalid,
    Agree,
    Differ,
    /// Only the new side has no defined result.
    Undefined,
  };
  Kind kind = Invalid;
  /// With the old side's values as the expected ones.
  Comparisons comparisons;
  /// The sanitiser's errors on the new side.
  ir::Diagnostics errors;
  /// A store outside a buffer by the new side's kernels, in words.
  std::string stray_store;
  /// For each parameter, whether the old side left nothing but NaN in it.
  std::vector<bool> is_all_nan;
};

/// Runs an input through two sides, and tells a difference in what they compute from one in how they round.
///
/// Two TIR sides that differ by more than a few units in the last place are run again in `float64`, where rounding is
/// gone and only a difference of formulas is left. Kernels cannot be run so. They are allowed what rounding errors, or
/// errors as small in the inputs, do to the old side's result.
class Arbiter {
 public:
  /// `reference` is that of the TIR which the sides implement, or null. It and the sides' targets must outlive this.
  Arbiter(std::array<Side, 2> sides, const Reference* reference, const InputMaker& inputs,
          ToleranceOverrides tolerance);

  Ruling rule(const Probe& probe);

  /// For sides that are cut down to a part of their work: only these elements of one parameter count.
  void look_only_at(size_t param, std::vector<size_t> elements) { view_ = {param, std::move(elements)}; }

 private:
  using Results = std::array<Tensors, 2>;

  bool interprets_both() const { return sides_[0].kernels == nullptr && sides_[1].kernels == nullptr; }
  Tensors run(size_t side, const runtime::Arguments& arguments, ir::interpreter::Outcome* outcome = nullptr);
  Tensors visible(Tensors results) const;
  Tensors run_precisely(size_t side, const ir::Function& widened, const Probe& probe) const;
  bool is_valid(const ir::interpreter::Outcome& outcome) const;
  Comparisons compare(const Probe& probe, const Results& results, const Slack& slack = {}) const;
  Comparisons compare_formulas(const Probe& probe, const Results& results, const Comparisons& failed);
  Slack spread_of_constants(const Probe& probe, const Results& precise) const;
  Comparisons compare_kernels(const Probe& probe, Results results, const Trial& trial);
  double largest_output(const Tensors& results) const;
  bool is_far_from_overflow(size_t side, const Probe& probe, const Tensors& results);

  std::array<Side, 2> sides_;
  const Reference* reference_;
  runtime::FunctionPlan signature_;
  std::vector<bool> is_blank_;
  ToleranceOverrides tolerance_;
  /// The largest output for the first input. The user's absolute tolerance grows as the outputs exceed it.
  std::optional<double> ordinary_magnitude_;
  std::optional<std::pair<size_t, std::vector<size_t>>> view_;
  /// The two sides in `float64`, once they have been needed.
  std::vector<ir::Function> widened_;
};

/// Whether this is an error that leaves the outputs without a meaning. Of other faults, the outputs show if they
/// matter.
bool undefines_outputs(const ir::interpreter::Finding& finding);

/// As `describe_stray_stores` of the second side, unless the first does just the same. Either may be null.
std::string new_stray_stores(const std::array<runtime::Function*, 2>& sides);

/// The stores that the last launches made outside their buffers, in words; empty if there were none.
std::string describe_stray_stores(runtime::Function& function);

}  // namespace tir2cl::verify
