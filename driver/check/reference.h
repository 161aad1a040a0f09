#pragma once

#include <functional>
#include <string>
#include <vector>

#include "driver/check/compare.h"
#include "driver/check/inputs.h"

namespace tir2cl::driver {

/// One set of arguments, and what every parameter should hold afterwards.
struct Trial {
  runtime::Arguments arguments;
  std::vector<runtime::Tensor> expected;
  FloatInputs floats = FloatInputs::Signed;
};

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

struct ReferenceOptions {
  InputOptions inputs;
  ToleranceOverrides tolerance;
  /// Its `threads`, `while_seconds` and `cancelled` are used.
  ir::interpreter::Options interpreter;
};

/// What a function should give, by the reference interpreter. To check any implementation of it:
///
///     for (const Trial& trial : reference.trials())
///       ok &= all_passed(reference.compare(trial, f.run(trial.arguments)));
class Reference {
 public:
  /// Makes inputs and interprets. `function` must outlive this. Throws InputError if the given inputs do not fit.
  Reference(const ir::Function& function, ReferenceOptions options = {});

  /// What the sanitiser saw. If it `failed()`, the function has no defined result, and may not even end.
  const ir::interpreter::Outcome& outcome() const { return outcome_; }
  const InputMaker& inputs() const { return inputs_; }
  const Rounding& rounding() const { return rounding_; }

  /// One with ordinary inputs. For a function with float sums, another with small integers follows, in which a
  /// dropped or doubled term cannot pass for rounding.
  const std::vector<Trial>& trials() const { return trials_; }

  /// Compares a run's parameters with the trial's, by tolerance alone. Inputs are listed only if they changed.
  Comparisons compare(const Trial& trial, const std::vector<runtime::Tensor>& actual) const;

  /// Compares likewise, with `expected`. Before it calls an element wrong, it interprets the trial a few more times
  /// with other rounding errors, and allows for how far those move that element. So a result that is ill-conditioned,
  /// or lies on a threshold, is no alarm; but a failure takes longer. The user's own tolerances are taken as they are.
  Comparisons judge(const Trial& trial, const std::vector<runtime::Tensor>& expected,
                    const std::vector<runtime::Tensor>& actual) const;

 private:
  void run_first_trial();
  ir::interpreter::Outcome run(Trial& trial, FloatInputs floats) const;

  const ir::Function& function_;
  ReferenceOptions options_;
  InputMaker inputs_;
  ir::interpreter::Outcome outcome_;
  Rounding rounding_;
  std::vector<Trial> trials_;
};

/// The body of `Reference::compare`, for when there is no TIR. `slack` has an entry per parameter, or is empty.
Comparisons compare_params(const runtime::FunctionPlan& signature, const std::vector<runtime::Tensor>& expected,
                           const std::vector<runtime::Tensor>& actual, FloatInputs floats, const Rounding& rounding,
                           const ToleranceOverrides& overrides, const std::vector<std::vector<double>>& slack = {});

}  // namespace tir2cl::driver
