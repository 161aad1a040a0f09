#pragma once

#include <string>
#include <vector>

#include "verify/comparison/comparisons.h"
#include "verify/interpreter/interpreter.h"
#include "verify/roles.h"

namespace tir2cl::verify {

/// One set of arguments, and what every parameter should hold afterwards.
struct Trial {
  runtime::Arguments arguments;
  std::vector<runtime::Tensor> expected;
  FloatInputs floats = FloatInputs::Signed;
};

struct ReferenceOptions {
  InputOptions inputs;
  ToleranceOverrides tolerance;
  /// All but its sizes, its rounding seed and its `after_kernel` are used.
  ir::interpreter::Options interpreter;
  /// Whether a function with float sums gets a second trial.
  bool tries_small_integers = true;
};

/// Parameters whose made-up values leave it open whether the function is right.
struct NeededInputs {
  std::vector<std::string> names;
  /// A clause that says why.
  std::string reason;
};

/// For an output that comes out as all NaN.
NeededInputs inputs_against_nan(const InputMaker& inputs, size_t output);

/// What a function should give, by the reference interpreter. To check any implementation of it:
///
///     for (const Trial& trial : reference.trials())
///       ok &= all_passed(reference.compare(trial, f.run(trial.arguments)));
class Reference {
 public:
  /// Makes inputs and interprets. `function` must outlive this. Throws InputError if the given inputs do not fit.
  Reference(const ir::Function& function, ReferenceOptions options = {});

  /// What the sanitiser saw. If it `failed()`, the function has no defined result for these inputs, and may not end.
  const ir::interpreter::Outcome& outcome() const { return outcome_; }
  /// If set, neither a failed outcome nor a comparison that passes is a verdict on the function.
  const std::optional<NeededInputs>& needed_inputs() const { return needed_; }

  const ir::Function& function() const { return function_; }
  const Roles& roles() const { return roles_; }
  const InputMaker& inputs() const { return inputs_; }
  const Rounding& rounding() const { return rounding_; }

  /// One with ordinary inputs. For a function with float sums, another with small integers follows, in which a
  /// dropped or doubled term cannot pass for rounding.
  const std::vector<Trial>& trials() const { return trials_; }

  /// Interprets a trial's arguments, and fills in what it expects.
  ir::interpreter::Outcome run(Trial& trial) const;

  /// Compares a run's parameters with the trial's, by the default tolerance alone. Inputs are listed only if they
  /// changed.
  Comparisons compare(const Trial& trial, const std::vector<runtime::Tensor>& actual) const;

  /// Compares likewise, with `expected`, and more carefully. A `float16` sum is allowed a multiple of the error that
  /// the interpreter's own result has against `float64`. Before an element is called wrong, the trial is interpreted a
  /// few more times with other rounding errors, and the element is allowed as far as those move it. So a result that is
  /// ill-conditioned, or lies on a threshold, is no alarm. The user's own tolerances are taken as they are.
  Comparisons judge(const Trial& trial, const std::vector<runtime::Tensor>& expected,
                    const std::vector<runtime::Tensor>& actual) const;

 private:
  ir::interpreter::Outcome run(Trial& trial, FloatInputs floats) const;
  void run_first_trial();
  void explain_errors();
  void avoid_nan();
  /// Those of `params` whose values are made up, and are floats or are not.
  std::vector<std::string> drawn_names(ParamSet params, bool are_floats) const;

  const ir::Function& function_;
  ReferenceOptions options_;
  Roles roles_;
  InputMaker inputs_;
  ir::interpreter::Outcome outcome_;
  std::optional<NeededInputs> needed_;
  Rounding rounding_;
  std::vector<Trial> trials_;
};

}  // namespace tir2cl::verify
