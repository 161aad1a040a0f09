#pragma once

#include <atomic>

#include "tune/task.h"
#include "tune/timing.h"

namespace tir2cl::tune {

/// The refusal of a function whose plain compile is wrong on its device.
InputError wrong_before_tuning(const ir::Function& function, const runtime::Function& plain);

/// Holds a tuned function as a whole to the original: its results, its formulas and its speed.
class WholeCheck {
 public:
  /// `turn` is held while kernels run. The interpreter stops with Cancelled once `is_overdue` holds.
  WholeCheck(const Task& task, std::mutex& turn, std::function<bool()> is_overdue);

  /// Runs the original on the reference interpreter, and throws Undefined if the sanitiser finds an error.
  /// If the function `is_all_raised` it has no race, so this is given up, without harm, once `is_late` holds.
  void interpret(bool is_all_raised, const std::function<bool()>& is_late);

  /// About how long `doubt` will take.
  double proof_seconds() const { return proof_seconds_; }

  /// Loads the plain compile, and throws InputError if its results are wrong. Where the function was not interpreted,
  /// its results become the expected ones. Gives its time in microseconds, at `sizes` if the function allows.
  double check_plain(runtime::Function& plain, const schedule::Sizes& sizes);

  /// The arguments that times are for.
  const runtime::Arguments& timed_arguments() const { return timed_ ? *timed_ : trials_[0].arguments; }

  /// Where the expected results are the plain compile's, the two may differ as much as its `plain_error` explains.
  bool has_right_results(runtime::Function& tuned, double plain_error);

  /// Why the exact test does not accept `tuned`, at the full size. A function that was not interpreted is not tested,
  /// and the test is given up once `is_late` holds.
  std::optional<std::string> doubt(const ir::Function& tuned, const std::function<bool()>& is_late) const;

  ir::interpreter::Options interpreter_options() const;

 private:
  verify::Comparisons compare(const verify::Trial& trial, const verify::Tensors& expected,
                              const verify::Tensors& actual, std::optional<double> measured_error = {}) const;
  /// What `float64` gives for a trial, rounded to the parameters' types.
  verify::Tensors precise(const verify::Trial& trial) const;

  const Task& task_;
  std::mutex& turn_;
  std::function<bool()> is_overdue_;
  /// Whether the values in the function's tensors decide its indices or its loops, so that only the interpreter can
  /// make valid ones.
  bool data_steers_ = false;
  double launches_ = 1;
  /// While this is set, it may stop the interpreter early.
  std::function<bool()> gives_up_;
  std::optional<verify::Reference> reference_;
  std::vector<verify::Trial> trials_;
  std::optional<runtime::Arguments> timed_;
  std::atomic<double> proof_seconds_ = 0;
};

}  // namespace tir2cl::tune
