#include "driver/check/diff.h"

#include <fmt/core.h>

#include <algorithm>
#include <future>

#include "driver/check/interpret.h"
#include "ir/printer.h"
#include "support/parallel.h"

namespace tir2cl::driver {
namespace {

using ir::interpreter::Finding;
using ir::interpreter::Outcome;
using runtime::Tensor;

/// One function of one side.
struct Side {
  const Implementation& implementation;
  std::string name;

  const ir::Function* tir() const { return implementation.find(name); }
};

void require_same_params(const runtime::FunctionPlan& old_plan, const runtime::FunctionPlan& new_plan,
                         const runtime::Bindings& sizes) {
  if (old_plan.params.size() != new_plan.params.size()) {
    throw InputError(fmt::format("the old `{}` has {} parameters, and the new one {}", old_plan.name,
                                 old_plan.params.size(), new_plan.params.size()));
  }
  for (size_t i = 0; i < old_plan.params.size(); ++i) {
    const auto type = [&](const runtime::FunctionPlan& plan) {
      return describe(plan.params[i].dtype, evaluate(plan.params[i].shape, sizes));
    };
    if (type(old_plan) == type(new_plan)) continue;
    throw InputError(fmt::format("`{}` was {} and is now {}, so the two cannot take the same inputs",
                                 old_plan.params[i].name, type(old_plan), type(new_plan)));
  }
}

/// Faults that leave the outputs well defined become warnings: the outputs will say whether they matter.
bool note_findings(const Outcome& outcome, ir::Diagnostics& diagnostics) {
  bool is_defined = true;
  for (const Finding& finding : outcome.findings) {
    ir::Diagnostic& diagnostic = diagnostics.emplace_back(finding.diagnostic);
    if (finding.kind == Finding::StoreOutside || finding.kind == Finding::OutputUnwritten)
      diagnostic.severity = ir::Diagnostic::Warning;
    is_defined &= diagnostic.severity != ir::Diagnostic::Error;
  }
  return is_defined;
}

bool is_old_warning(const Finding& finding, const Outcome& old) {
  return finding.diagnostic.severity != ir::Diagnostic::Error &&
         std::ranges::any_of(old.findings, [&](const Finding& other) {
           return other.kind == finding.kind && other.memory && other.memory->name == finding.memory->name;
         });
}

class Differ {
 public:
  Differ(Side old_side, Side new_side, const DevicePtr& device, const DiffOptions& options, const Monitor& monitor)
      : sides_{std::move(old_side), std::move(new_side)}, device_(device), options_(options), monitor_(monitor) {
    options_.reference.interpreter.cancelled = monitor.cancelled;
    if (!device && (sides_[0].implementation.kernels || sides_[1].implementation.kernels)) {
      throw UsageError("the reference interpreter runs TIR, not OpenCL");
    }
  }

  DiffResult run() && {
    result_ = {.function = sides_[1].name, .device = name_of(device_)};
    auto loading = std::async(std::launch::async, [&] {
      // One after the other, so that the kernels which the edit left alone come from the cache.
      for (size_t i = 0; device_ && i < sides_.size(); ++i)
        loaded_.push_back(sides_[i].implementation.load(sides_[i].name, device_));
    });
    make_trials();
    if (!sanitise()) {
      result_.verdict = DiffResult::Undefined;
      return std::move(result_);
    }
    loading.get();
    for (const Trial& trial : trials()) {
      monitor_.poll();
      compare_outputs(trial);
      if (!result_.agrees()) return std::move(result_);
    }
    if (device_ && options_.timing.seconds > 0) {
      for (runtime::Function& function : loaded_) function.load(trials()[0].arguments);
      result_.speed = race(loaded_[0], loaded_[1], options_.timing, monitor_);
    }
    return std::move(result_);
  }

 private:
  const std::vector<Trial>& trials() const { return reference_ ? reference_->trials() : plain_trials_; }
  runtime::FunctionPlan params(size_t side) const { return sides_[side].implementation.params(sides_[side].name); }

  /// The inputs suit the old side, or else whichever has TIR.
  void make_trials() {
    model_ = sides_[0].tir() == nullptr && sides_[1].tir() != nullptr ? 1 : 0;
    if (const ir::Function* tir = sides_[model_].tir()) {
      result_.chosen_sizes = sides_[model_].implementation.locating_errors(
          [&] { return reference_.emplace(*tir, options_.reference).inputs().chosen_sizes(); });
      is_blank_ = reference_->inputs().is_blank();
    } else {
      InputMaker inputs(params(0), options_.reference.inputs, kDefaultSize);
      inputs.keep_integers_small();
      result_.chosen_sizes = inputs.chosen_sizes();
      plain_trials_.push_back({inputs.make(FloatInputs::Signed)});
      if (inputs.draws_floats())
        plain_trials_.push_back(
            {.arguments = inputs.make(FloatInputs::SmallIntegers), .floats = FloatInputs::SmallIntegers});
    }
    require_same_params(params(0), params(1), trials()[0].arguments.bindings);
  }

  /// Whether both sides have a defined result, as far as their TIR shows.
  bool sanitise() {
    if (!reference_) return true;
    bool is_defined =
        note_findings(reference_->outcome(), model_ == 0 ? result_.old_diagnostics : result_.new_diagnostics);
    std::erase_if(result_.old_diagnostics,
                  [](const ir::Diagnostic& diagnostic) { return diagnostic.severity != ir::Diagnostic::Error; });
    if (model_ == 0 && sides_[1].tir() != nullptr) {
      runtime::Arguments arguments = trials()[0].arguments;
      Outcome outcome = interpret_new(arguments);
      std::erase_if(outcome.findings,
                    [&](const Finding& finding) { return is_old_warning(finding, reference_->outcome()); });
      is_defined &= note_findings(outcome, result_.new_diagnostics);
    }
    return is_defined;
  }

  Outcome interpret_new(runtime::Arguments& arguments) const {
    return sides_[1].implementation.locating_errors(
        [&] { return interpret(*sides_[1].tir(), arguments, is_blank_, options_.reference.interpreter); });
  }

  void compare_outputs(const Trial& trial) {
    runtime::Arguments results;
    if (device_) {
      results.tensors = loaded_[1].run(trial.arguments);
    } else {
      interpret_new(results = trial.arguments);
    }
    const std::vector<Tensor> expected = device_ ? loaded_[0].run(trial.arguments) : trial.expected;
    const Comparisons comparisons =
        reference_ ? reference_->judge(trial, expected, results.tensors)
                   : compare_params(params(0), expected, results.tensors, trial.floats,
                                    rounding_of(params(0), trial.arguments.bindings), options_.reference.tolerance);
    for (const ParamComparison& comparison : comparisons) {
      result_.comparisons.push_back(comparison);
      if (comparison.unequal > 0)
        result_.verdict =
            std::max(result_.verdict, comparison.passed() ? DiffResult::WithinRounding : DiffResult::Different);
    }
  }

  std::array<Side, 2> sides_;
  const DevicePtr& device_;
  DiffOptions options_;
  const Monitor& monitor_;
  /// The side that the inputs were made for.
  size_t model_ = 0;
  std::optional<Reference> reference_;
  std::vector<bool> is_blank_;
  std::vector<Trial> plain_trials_;
  std::vector<runtime::Function> loaded_;
  DiffResult result_;
};

void forget_lines(std::vector<runtime::Step>& steps) {
  for (runtime::Step& step : steps) {
    if (auto* launch = std::get_if<runtime::Launch>(&step)) launch->line = 0;
  }
}

/// An edit to one function of a file moves the lines of those after it, which is no change to them.
bool is_unchanged(const Implementation& old_side, const Implementation& new_side, const std::string& name,
                  const DevicePtr& device) {
  if (!device) return false;
  const bool is_all_tir = !old_side.kernels && !new_side.kernels;
  if (is_all_tir && to_string(*old_side.find(name)) == to_string(*new_side.find(name))) return true;
  std::array programs = {old_side.program(name, device->info()), new_side.program(name, device->info())};
  for (runtime::Program& program : programs) forget_lines(program.plan.functions[0].steps);
  return programs[0].kernels == programs[1].kernels && programs[0].plan == programs[1].plan;
}

}  // namespace

std::vector<DiffResult> diff(const Implementation& old_side, const Implementation& new_side,
                             std::span<const DevicePtr> devices, const DiffOptions& options, const Monitor& monitor) {
  const std::vector<std::string> old_names = old_side.names();
  const std::vector<std::string> names = new_side.names();
  const bool is_lone_pair = old_names.size() == 1 && names.size() == 1;
  for (const auto& [some, others] : {std::pair(&old_names, &names), std::pair(&names, &old_names)}) {
    for (const std::string& name : *some) {
      if (is_lone_pair || std::ranges::find(*others, name) != others->end()) continue;
      throw InputError(fmt::format("only the {} side has a function `{}`; choose one that both have with --function",
                                   some == &names ? "new" : "old", name));
    }
  }
  std::vector<char> is_skipped(names.size());
  if (!is_lone_pair)
    parallel_for(names.size(),
                 [&](size_t i) { is_skipped[i] = is_unchanged(old_side, new_side, names[i], devices[0]) ? 1 : 0; });
  std::vector<DiffResult> results(names.size());
  share_out(names, devices, monitor, [&](size_t i, const DevicePtr& device) {
    if (is_skipped[i] != 0) return;
    results[i] =
        Differ({old_side, is_lone_pair ? old_names[0] : names[i]}, {new_side, names[i]}, device, options, monitor)
            .run();
  });
  std::erase_if(results, [](const DiffResult& result) { return result.device.name.empty(); });
  return results;
}

}  // namespace tir2cl::driver
