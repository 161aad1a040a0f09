#include "driver/check/diff.h"

#include <fmt/core.h>

#include <algorithm>
#include <future>

#include "driver/check/models.h"
#include "driver/check/request.h"
#include "frontend/frontend.h"
#include "ir/print/printer.h"
#include "runtime/made_up_weights.h"
#include "support/parallel.h"
#include "verify/comparison/interpret.h"
#include "verify/comparison/witness.h"

namespace tir2cl::driver {
namespace {

using ir::interpreter::Finding;
using ir::interpreter::Outcome;
using runtime::Tensor;

/// Faults that leave the outputs well defined become warnings: the outputs will say whether they matter.
bool note_findings(const Outcome& outcome, ir::Diagnostics& diagnostics) {
  for (const Finding& finding : outcome.findings) {
    ir::Diagnostic& diagnostic = diagnostics.emplace_back(finding.diagnostic);
    if (!verify::undefines_outputs(finding)) diagnostic.severity = ir::Diagnostic::Warning;
  }
  return std::ranges::none_of(outcome.findings, verify::undefines_outputs);
}

bool is_old_warning(const Finding& finding, const Outcome& old) {
  return finding.diagnostic.severity != ir::Diagnostic::Error &&
         std::ranges::any_of(old.findings, [&](const Finding& other) {
           return other.kind == finding.kind && other.memory && finding.memory &&
                  other.memory->name == finding.memory->name;
         });
}

class Differ {
 public:
  Differ(Subject old_side, Subject new_side, const DevicePtr& device, const DiffOptions& options,
         const Monitor& monitor)
      : sides_{std::move(old_side), std::move(new_side)}, device_(device), options_(options), monitor_(monitor) {
    options_.reference.tries_small_integers = false;
    model_ = sides_[0].tir() == nullptr && sides_[1].tir() != nullptr ? 1 : 0;
    interpreters_ = apply_argument_files(sides_, options_.reference, monitor);
    options_.reference.interpreter = interpreters_[model_];
  }

  DiffResult run() && {
    result_ = {.function = sides_[1].name, .device = name_of(device_)};
    auto loading = std::async(std::launch::async, [&] {
      // One after the other, so that the kernels which the edit left alone come from the cache.
      for (size_t i = 0; device_ && i < sides_.size(); ++i)
        loaded_.push_back(sides_[i].implementation.load(sides_[i].name, device_));
    });
    monitor_.begin(result_.function, "interpreting");
    make_trial();
    if (!sanitise()) return std::move(result_);
    // The search needs no device for two TIR sides, so it runs while their kernels are built.
    std::optional<verify::SearchResult> found;
    if (!has_kernels()) found = search_sides();
    monitor_.begin(result_.function, "building and running the kernels");
    loading.get();
    compare_ordinary_outputs();
    if (!found && result_.agrees()) found = search_sides();
    if (found) take(*std::move(found));
    if (result_.agrees() && device_ && options_.timing.seconds > 0) {
      for (runtime::Function& function : loaded_) function.load(trial_.arguments);
      race_sides(sides_, loaded_, options_.timing, monitor_, result_);
    }
    return std::move(result_);
  }

 private:
  bool has_kernels() const { return sides_[0].implementation.kernels || sides_[1].implementation.kernels; }
  runtime::FunctionPlan params(size_t side) const { return sides_[side].implementation.params(sides_[side].name); }
  const verify::InputMaker& inputs() const { return reference_ ? reference_->inputs() : *plain_inputs_; }

  /// The inputs suit the old side, or else whichever has TIR.
  void make_trial() {
    if (const ir::Function* tir = sides_[model_].tir()) {
      trial_ = sides_[model_].implementation.locating_errors(
          [&] { return reference_.emplace(*tir, options_.reference).trials()[0]; });
    } else {
      plain_inputs_.emplace(params(0), options_.reference.inputs).keep_integers_small();
      trial_.arguments = inputs().make(verify::FloatInputs::Signed);
    }
    result_.chosen_sizes = inputs().chosen_sizes();
    result_.inputs_tried = 1;
    require_same_params(params(0), params(1), trial_.arguments.bindings);
  }

  /// Whether both sides have a defined result, as far as their TIR shows.
  bool sanitise() {
    if (!reference_) return true;
    const bool is_model_defined =
        note_findings(reference_->outcome(), model_ == 0 ? result_.old_diagnostics : result_.new_diagnostics);
    std::erase_if(result_.old_diagnostics,
                  [](const ir::Diagnostic& diagnostic) { return diagnostic.severity != ir::Diagnostic::Error; });
    bool is_defined = is_model_defined;
    if (model_ == 0 && sides_[1].tir() != nullptr) {
      Outcome outcome = sides_[1].implementation.locating_errors([&] {
        return verify::interpret(*sides_[1].tir(), new_results_ = trial_.arguments, inputs().is_blank(),
                                 interpreters_[1]);
      });
      std::erase_if(outcome.findings,
                    [&](const Finding& finding) { return is_old_warning(finding, reference_->outcome()); });
      is_defined &= note_findings(outcome, result_.new_diagnostics);
    }
    if (!is_model_defined) result_.needed_inputs = reference_->needed_inputs();
    if (!is_defined) result_.verdict = result_.needed_inputs ? DiffResult::NeedsInputs : DiffResult::Undefined;
    return is_defined;
  }

  void compare_ordinary_outputs() {
    const verify::Tensors expected = device_ ? loaded_[0].run(trial_.arguments) : trial_.expected;
    const verify::Tensors actual = device_ ? loaded_[1].run(trial_.arguments) : std::move(new_results_.tensors);
    verify::Ruling ruling{.kind = verify::Ruling::Agree};
    for (const Tensor& tensor : expected) is_all_nan_.push_back(verify::is_all_nan(tensor));
    if (device_) ruling.stray_store = verify::new_stray_stores({&loaded_[0], &loaded_[1]});
    const verify::Rounding rounding =
        reference_ ? reference_->rounding() : verify::rounding_of(params(0), trial_.arguments.bindings);
    ruling.comparisons =
        compare_params(inputs().signature(), expected, actual, trial_.floats, rounding, options_.reference.tolerance);
    // For two TIR sides the search looks at the formulas, so only a gross error is left to find here.
    if (reference_ && (has_kernels() || !all_passed(ruling.comparisons)))
      ruling.comparisons = reference_->judge(trial_, expected, actual);
    note_comparisons(ruling.comparisons, result_);
    if (!ruling.stray_store.empty()) result_.verdict = DiffResult::Undefined;
    if (!result_.agrees()) result_.witness = witness_of(inputs(), {trial_.arguments}, std::move(ruling));
  }

  verify::SearchResult search_sides() {
    verify::SearchRequest request{.reference = reference_ ? &*reference_ : nullptr,
                                  .inputs = inputs(),
                                  .tolerance = options_.reference.tolerance,
                                  .seconds = options_.search_seconds};
    for (const size_t side : {0, 1})
      request.sides[side] = {sides_[side].tir(), has_kernels() ? &loaded_[side] : nullptr, interpreters_[side]};
    if (has_kernels()) {
      const auto program = [&](size_t side) {
        return sides_[side].implementation.program(sides_[side].name, device_->info());
      };
      request.hints = verify::hints_from_opencl({program(0), program(1)}, sides_[model_].tir());
    }
    monitor_.begin(result_.function, "looking for a proof or a difference");
    return search(request, monitor_);
  }

  void take(verify::SearchResult found) {
    result_.proof = std::move(found.proof);
    result_.inputs_tried = std::max(result_.inputs_tried, found.inputs_tried);
    if (!result_.agrees()) return;
    result_.witness = std::move(found.witness);
    if (const std::optional<verify::Witness>& witness = result_.witness) {
      note_comparisons(witness->ruling.comparisons, result_);
      std::ranges::copy(witness->ruling.errors, std::back_inserter(result_.new_diagnostics));
      if (witness->ruling.kind == verify::Ruling::Undefined) result_.verdict = DiffResult::Undefined;
      return;
    }
    if (result_.verdict == DiffResult::Identical) note_comparisons(found.inexact, result_);
    for (size_t i = 0; i < is_all_nan_.size(); ++i) {
      const runtime::Variable& param = inputs().signature().params[i];
      if (!may_write(param.access) || !is_all_nan_[i] || (!found.is_all_nan.empty() && !found.is_all_nan[i])) continue;
      result_.verdict = DiffResult::NeedsInputs;
      result_.needed_inputs = verify::inputs_against_nan(inputs(), i);
    }
  }

  std::array<Subject, 2> sides_;
  const DevicePtr& device_;
  DiffOptions options_;
  const Monitor& monitor_;
  /// The side that the inputs were made for.
  size_t model_ = 0;
  std::array<ir::interpreter::Options, 2> interpreters_;
  /// One of these two makes the inputs.
  std::optional<verify::Reference> reference_;
  std::optional<verify::InputMaker> plain_inputs_;
  /// With the ordinary inputs.
  verify::Trial trial_;
  runtime::Arguments new_results_;
  std::vector<bool> is_all_nan_;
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

/// Has the devices call `compare` for each name. A pair that it leaves out has no result.
std::vector<DiffResult> diff_each(std::span<const std::string> names, std::span<const DevicePtr> devices,
                                  const DiffOptions& options, const Monitor& monitor,
                                  const std::function<std::optional<DiffResult>(size_t, const DevicePtr&)>& compare) {
  std::vector<std::optional<DiffResult>> found(names.size());
  std::vector<DiffResult> results;
  share_out(
      names, devices, monitor, [&](size_t i, const DevicePtr& device) { found[i] = compare(i, device); },
      [&](size_t i) {
        if (!found[i]) return;
        results.push_back(*std::move(found[i]));
        if (options.on_result) options.on_result(results.back());
      });
  return results;
}

/// One input may not reach what an edit to a model has changed, such as the bound of a clamp. So each TIR function that
/// has kept its name and its parameters, but not its text, gets the search and the exact test on its own.
std::vector<DiffResult> diff_edited_layers(const Implementation& old_side, const Implementation& new_side,
                                           std::span<const DevicePtr> devices, DiffOptions options,
                                           const Monitor& monitor) {
  if (old_side.kernels || new_side.kernels || old_side.source.text == new_side.source.text) return {};
  std::array sides{old_side, new_side};
  for (Implementation& side : sides) {
    ir::Diagnostics ignored;
    side.functions = frontend::parse(side.source.text, ignored, {}, /*tir_only=*/true);
    side.options.codegen.float16 = false;
  }
  std::vector<std::string> names;
  for (const ir::Function& function : sides[1].functions) {
    const ir::Function* old = sides[0].find(function.name);
    if (old == nullptr || to_string(*old) == to_string(function)) continue;
    const auto has_same_type = [](const runtime::Variable& a, const runtime::Variable& b) {
      return a.name == b.name && a.dtype == b.dtype && a.shape == b.shape;
    };
    if (std::ranges::equal(sides[0].params(function.name).params, sides[1].params(function.name).params, has_same_type))
      names.push_back(function.name);
  }
  options.reference.inputs = {.seed = options.reference.inputs.seed};
  options.timing.seconds = 0;
  return diff_each(names, devices, options, monitor, [&](size_t i, const DevicePtr& device) {
    return Differ({sides[0], names[i]}, {sides[1], names[i]}, device, options, monitor).run();
  });
}

}  // namespace

std::vector<DiffResult> diff(const Implementation& old_side, const Implementation& new_side,
                             std::span<const DevicePtr> devices, const DiffOptions& options, const Monitor& monitor) {
  for (const Implementation* side : {&old_side, &new_side}) require_runnable(*side, devices[0]);
  validate(options.reference);
  validate(options.timing);
  if (!(options.search_seconds >= 0)) throw UsageError("the search needs a number of seconds that is not negative");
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
  const auto compare = [&](size_t i, const DevicePtr& device) -> std::optional<DiffResult> {
    if (is_skipped[i] != 0) return std::nullopt;
    const std::array<Subject, 2> sides{{{old_side, is_lone_pair ? old_names[0] : names[i]}, {new_side, names[i]}}};
    return is_model(old_side.params(sides[0].name)) ? diff_models(sides, device, options, monitor)
                                                    : Differ(sides[0], sides[1], device, options, monitor).run();
  };
  std::vector<DiffResult> results = diff_each(names, devices, options, monitor, compare);
  if (std::ranges::any_of(results, [](const DiffResult& result) { return result.layers && result.agrees(); }))
    std::ranges::move(diff_edited_layers(old_side, new_side, devices, options, monitor), std::back_inserter(results));
  return results;
}

std::vector<SavedFile> witness_files(std::span<const DiffResult> results, const std::filesystem::path& folder) {
  std::vector<verify::NamedArguments> calls;
  for (const DiffResult& result : results) {
    if (result.witness) calls.push_back(result.witness->arguments);
  }
  if (calls.empty() || folder.empty()) return {};
  std::error_code reported_on_saving;
  std::filesystem::create_directories(folder, reported_on_saving);
  return argument_files(calls, folder);
}

}  // namespace tir2cl::driver
