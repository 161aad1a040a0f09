#include "tune/whole_check.h"

#include <fmt/core.h>

#include <chrono>

#include "runtime/text.h"
#include "tune/proving.h"
#include "verify/comparison/interpret.h"
#include "verify/widen.h"

namespace tir2cl::tune {
namespace {

/// A proof runs two functions on fingerprints, which takes about this many times as long as the reference.
constexpr double kProofCost = 6;
/// Without the interpreter, which counts them, the terms of a sum are taken to be this many.
constexpr double kLongSum = 4096;
/// Among millions of elements, two right results may lie this many times their typical error apart.
constexpr double kWorstOfMany = 16;

ir::Diagnostics reasons_not_to_tune(const verify::Reference& reference) {
  ir::Diagnostics diagnostics = verify::diagnostics_of(reference.outcome());
  if (const auto& needed = reference.needed_inputs()) {
    diagnostics.push_back({ir::Diagnostic::Note, reference.function().location, needed->reason,
                           fmt::format("give `{}` with --in, or in an argument file",
                                       runtime::join(needed->names, "`, `", std::identity()))});
  }
  return diagnostics;
}

}  // namespace

InputError wrong_before_tuning(const ir::Function& function, const runtime::Function& plain) {
  return InputError{fmt::format("`{}` gives wrong results on {} before any tuning\nhelp: `tir2cl check` shows where",
                                function.name, plain.device().info().name)};
}

WholeCheck::WholeCheck(const Task& task, std::mutex& turn, std::function<bool()> is_overdue)
    : task_(task), turn_(turn), is_overdue_(std::move(is_overdue)), data_steers_(is_steered_by_data(task.function)) {
  launches_ = std::max<double>(
      1, static_cast<double>(std::ranges::count_if(
             task.function.body, [](const ir::Stmt& stmt) { return stmt->as<ir::Kernel>() != nullptr; })));
}

/// After Ctrl-C the winner is still proved, or nothing of the search could be kept.
ir::interpreter::Options WholeCheck::interpreter_options() const {
  ir::interpreter::Options options = task_.reference.interpreter;
  options.cancelled = is_overdue_;
  return options;
}

void WholeCheck::interpret(bool is_all_raised, const std::function<bool()>& is_late) {
  const bool may_give_up = is_all_raised && !data_steers_;
  verify::ReferenceOptions options = task_.reference;
  options.interpreter.cancelled = [this] { return is_overdue_() || (gives_up_ && gives_up_()); };
  // The exact test sees to the formulas. Only in `float16` could a driver's wrong sum pass for rounding.
  options.tries_small_integers = verify::rounding_of(task_.function, 1).has_half_sums();
  const auto start = std::chrono::steady_clock::now();
  gives_up_ = [&] { return task_.cancelled() || (may_give_up && is_late()); };
  try {
    reference_.emplace(task_.function, options);
  } catch (const Cancelled&) {
    if (!may_give_up || task_.cancelled()) throw;
  }
  gives_up_ = nullptr;
  if (!reference_) {
    const auto floats = options.tries_small_integers ? verify::FloatInputs::SmallIntegers : verify::FloatInputs::Signed;
    const verify::InputMaker inputs(verify::signature_of(task_.function), options.inputs);
    trials_ = {{.arguments = inputs.make(floats), .floats = floats}};
    return;
  }
  if (reference_->outcome().failed()) throw Undefined(reasons_not_to_tune(*reference_));
  trials_ = reference_->trials();
  const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
  proof_seconds_ = kProofCost * taken.count() / static_cast<double>(trials_.size());
}

verify::Comparisons WholeCheck::compare(const verify::Trial& trial, const verify::Tensors& expected,
                                        const verify::Tensors& actual, std::optional<double> measured_error) const {
  verify::Rounding rounding = reference_ ? reference_->rounding() : verify::rounding_of(task_.function, kLongSum);
  // The errors of a model's layers add up, as those of one longer sum would.
  if (!reference_) rounding.sum_length *= launches_;
  if (task_.float16) rounding = {.value_bits = 16, .sum_bits = 16, .sum_length = kLongSum};
  if (measured_error) rounding.measured_error = measured_error;
  return verify::compare_params(verify::signature_of(task_.function), expected, actual, trial.floats, rounding,
                                task_.reference.tolerance);
}

double WholeCheck::check_plain(runtime::Function& plain, const schedule::Sizes& sizes) {
  for (verify::Trial& trial : trials_) {
    verify::Tensors actual = run(plain, trial.arguments, turn_);
    if (reference_ && all_passed(compare(trial, trial.expected, actual))) continue;
    if (reference_ && !all_passed(reference_->judge(trial, trial.expected, actual)))
      throw wrong_before_tuning(task_.function, plain);
    // The function magnifies the device's own rounding, so candidates are held to what the device gives.
    trial.expected = std::move(actual);
  }
  verify::InputOptions typical = task_.reference.inputs;
  const runtime::FunctionPlan signature = verify::signature_of(task_.function);
  const verify::ChosenSizes made_up = verify::InputMaker(signature, typical).chosen_sizes();
  if (!data_steers_ && !made_up.empty()) {
    runtime::Bindings values = bindings_of(task_.function, sizes);
    for (const auto& size : made_up) typical.sizes.insert(values.extract(size.first));
    try {
      timed_ = verify::InputMaker(signature, typical).make(verify::FloatInputs::Signed);
      plain.load(*timed_);
    } catch (const InputError&) {
      // The function asserts something of its sizes that typical ones break.
      timed_.reset();
      plain.load(timed_arguments());
    }
  }
  const std::lock_guard lock(turn_);
  return quick_time(plain);
}

verify::Tensors WholeCheck::precise(const verify::Trial& trial) const {
  const verify::Tensors wide =
      verify::interpret_widened(verify::to_float64(task_.function), trial.arguments, interpreter_options());
  verify::Tensors results = trial.expected;
  for (size_t param = 0; param < results.size(); ++param) {
    for (size_t i = 0, size = results[param].size(); i < size; ++i) results[param].set(i, wide[param].get(i));
  }
  return results;
}

bool WholeCheck::has_right_results(runtime::Function& tuned, double plain_error) {
  return std::ranges::all_of(trials_, [&](const verify::Trial& trial) {
    const verify::Tensors actual = run(tuned, trial.arguments, turn_);
    if (all_passed(compare(trial, trial.expected, actual))) return true;
    // A new schedule may add a long `float16` sum far more accurately than the function as written.
    if (!reference_) return all_passed(compare(trial, trial.expected, actual, kWorstOfMany * plain_error));
    return all_passed(reference_->judge(trial, trial.expected, actual)) ||
           (reference_->rounding().has_half_sums() && all_passed(compare(trial, precise(trial), actual)));
  });
}

std::optional<std::string> WholeCheck::doubt(const ir::Function& tuned, const std::function<bool()>& is_late) const {
  if (!reference_) return std::nullopt;
  ir::interpreter::Options options = task_.reference.interpreter;
  options.cancelled = [&] { return is_late() || is_overdue_(); };
  try {
    verify::Call call = verify::call_of(trials_[0].arguments);
    if (!reference_->rounding().has_half_sums() && !task_.float16)
      return doubt_about_function(task_.function, tuned, call, options);
    // A long sum of halves may now add in `float32`, and the exact test takes the cast back for a change of formula.
    for (size_t i = 0; i < call.arguments.size(); ++i) {
      if (is_float(trials_[0].arguments.tensors[i].dtype)) call.arguments[i] = {};
    }
    return doubt_about_function(verify::to_float64(task_.function), verify::to_float64(tuned), call, options);
  } catch (const Cancelled&) {
    if (is_late()) return std::nullopt;
    throw;
  }
}

}  // namespace tir2cl::tune
