#include "driver/check/models.h"

#include <algorithm>

#include "driver/check/model_run.h"
#include "schedule/planner.h"
#include "verify/comparison/arbiter.h"
#include "verify/comparison/interpret.h"

namespace tir2cl::driver {
namespace {

using runtime::Arguments;
using runtime::FunctionPlan;

bool uses_half(const ir::Function& function) { return verify::rounding_of(function, 0).value_bits == 16; }

/// Before kernels are called wrong, the interpreter shows how far rounding alone moves each value, since a model may
/// magnify it.
LayerReport judge(const ir::Function& function, const verify::InputMaker& inputs, const Arguments& arguments,
                  const ModelRun& expected, const ModelRun& actual, LayerOptions options,
                  ir::interpreter::Options interpreter, verify::Comparisons& outputs) {
  LayerReport report = compare_runs(inputs.signature(), expected, actual, options, outputs);
  if ((!report.first_wrong && all_passed(outputs)) || options.tolerance.any()) return report;
  interpreter.rounding_seed = 1;
  const ModelRun disturbed = run_in_interpreter(function, arguments, inputs.is_blank(), interpreter);
  if (disturbed.outcome.failed()) return report;
  options.disturbed = &disturbed;
  return compare_runs(inputs.signature(), expected, actual, options, outputs);
}

std::optional<verify::NeededInputs> find_nan(const verify::InputMaker& inputs, const ModelRun& run) {
  for (size_t param = 0; param < run.results.size(); ++param) {
    if (verify::is_all_nan(run.results[param])) return verify::inputs_against_nan(inputs, param);
  }
  return std::nullopt;
}

/// Compares only the results.
verify::Comparisons compare_results(const FunctionPlan& signature, verify::Tensors expected, verify::Tensors actual,
                                    const LayerOptions& options) {
  verify::Comparisons comparisons;
  compare_runs(signature, {std::move(expected)}, {std::move(actual)}, options, comparisons);
  return comparisons;
}

}  // namespace

bool asks_for_float16(const Implementation& implementation, const ir::Function& function) {
  const codegen::Options& options = implementation.options.codegen;
  return options.float16 && (implementation.kernels || schedule::needs_schedule(function, options));
}

CheckResult::Status check_model(const Implementation& implementation, const ir::Function& function,
                                const DevicePtr& device, const CheckOptions& options, const Monitor& monitor,
                                CheckResult& result) {
  const verify::ReferenceOptions reference = options_for({implementation, function.name}, options.reference, monitor);
  const verify::InputMaker inputs = implementation.inputs(function.name, reference);
  const FunctionPlan& signature = inputs.signature();
  result.chosen_sizes = inputs.chosen_sizes();
  monitor.begin(function.name, "building the kernels");
  const runtime::Program program = device ? implementation.program(function.name, device->info()) : runtime::Program();
  std::optional<runtime::Function> kernels;
  if (device) kernels = implementation.load(program, device);
  const Arguments arguments = make_model_arguments(inputs, kernels ? &*kernels : nullptr);

  monitor.begin(function.name, "interpreting");
  const ModelRun expected = run_in_interpreter(function, arguments, inputs.is_blank(), reference.interpreter);
  result.diagnostics = verify::diagnostics_of(expected.outcome);
  if (expected.outcome.failed()) return CheckResult::Faulty;
  result.needed_inputs = find_nan(inputs, expected);
  LayerOptions how{.tolerance = reference.tolerance, .has_half = uses_half(function)};
  monitor.begin(function.name, "running the kernels, and comparing the layers");
  const ModelRun actual = kernels ? run_on_device(*kernels, arguments) : ModelRun{expected.results};
  if (kernels) {
    how.is_narrowed = !how.has_half && (asks_for_float16(implementation, function) || holds_half(kernels->plan()));
    how.has_half |= how.is_narrowed;
    result.error = verify::describe_stray_stores(*kernels);
    result.layers =
        judge(function, inputs, arguments, expected, actual, how, reference.interpreter, result.comparisons);
  }
  result.expectations = compare_with_expected(
      signature, options.expect, actual.results,
      [&](const verify::Tensors& given) { return compare_results(signature, given, actual.results, how); });
  if (!has_agreed(result)) return CheckResult::Mismatch;

  // So far each temporary has had a memory of its own.
  if (kernels &&
      std::ranges::any_of(kernels->plan().temporaries, [](const auto& each) { return each.block.has_value(); })) {
    kernels.reset();
    const verify::Comparisons shared =
        compare_results(signature, actual.results, implementation.load_as_shipped(program, device).run(arguments), how);
    if (!all_passed(shared)) {
      result.comparisons = shared;
      result.error = "the results change once the temporaries share the blocks that the plan gives them";
      return CheckResult::Mismatch;
    }
  }
  return result.needed_inputs ? CheckResult::NeedsInputs : CheckResult::Passed;
}

DiffResult diff_models(const std::array<Subject, 2>& sides, const DevicePtr& device, const DiffOptions& options,
                       const Monitor& monitor) {
  DiffResult result{.function = sides[1].name, .device = name_of(device), .inputs_tried = 1};
  verify::ReferenceOptions reference = options.reference;
  const std::array interpreters = apply_argument_files(sides, reference, monitor);
  reference.interpreter = interpreters[0];
  const verify::InputMaker inputs = sides[0].implementation.inputs(sides[0].name, reference);
  result.chosen_sizes = inputs.chosen_sizes();
  require_same_params(inputs.signature(), sides[1].implementation.params(sides[1].name), inputs.options().sizes);

  monitor.begin(result.function, "building and running both sides");
  std::vector<runtime::Program> programs;
  std::vector<runtime::Function> kernels;
  for (const Subject& side : sides) {
    if (!device) continue;
    programs.push_back(side.implementation.program(side.name, device->info()));
    kernels.push_back(side.implementation.load(programs.back(), device));
  }
  const Arguments arguments = make_model_arguments(inputs, device ? kernels.data() : nullptr);
  std::array<ModelRun, 2> runs;
  std::array<bool, 2> has_half{};
  for (const size_t side : {0, 1}) {
    const ir::Function* tir = sides[side].tir();
    has_half[side] = (tir != nullptr && uses_half(*tir)) || (device && holds_half(kernels[side].plan()));
    if (device) {
      runs[side] = run_on_device(kernels[side], arguments);
      keep_only_layers(runs[side], kernels[side].plan());
      continue;
    }
    runs[side] = sides[side].implementation.locating_errors(
        [&] { return run_in_interpreter(*tir, arguments, inputs.is_blank(), interpreters[side]); });
    if (!runs[side].outcome.failed()) continue;
    (side == 0 ? result.old_diagnostics : result.new_diagnostics) = verify::diagnostics_of(runs[side].outcome);
    result.verdict = DiffResult::Undefined;
    return result;
  }

  const LayerOptions how{reference.tolerance, has_half[0] || has_half[1], has_half[0] != has_half[1]};
  verify::Comparisons outputs;
  result.layers = compare_runs(inputs.signature(), runs[0], runs[1], how, outputs);
  note_comparisons(outputs, result);
  // An edit of the TIR may move work from one layer to another, and keep the results.
  const bool has_kernels = sides[0].implementation.kernels || sides[1].implementation.kernels;
  if (!has_kernels && all_passed(result.comparisons) && result.layers->first_wrong) result.layers = LayerReport();
  if (result.layers->first_wrong) result.verdict = DiffResult::Different;
  if (const std::string stray = device ? verify::new_stray_stores({&kernels[0], &kernels[1]}) : ""; !stray.empty()) {
    result.verdict = DiffResult::Undefined;
    result.new_diagnostics.push_back({ir::Diagnostic::Error, {}, "in the new side, " + stray});
  }
  if (result.agrees()) result.needed_inputs = find_nan(inputs, runs[0]);
  if (result.needed_inputs) result.verdict = DiffResult::NeedsInputs;
  if (!result.agrees() || !device) return result;

  kernels.clear();
  for (const size_t side : {0, 1}) {
    kernels.push_back(sides[side].implementation.load_as_shipped(programs[side], device));
    verify::Comparisons shared =
        compare_results(inputs.signature(), runs[side].results, kernels[side].run(arguments), how);
    if (!all_passed(shared)) {
      result.comparisons = std::move(shared);
      result.verdict = DiffResult::Different;
      return result;
    }
  }
  if (options.timing.seconds > 0) race_sides(sides, kernels, options.timing, monitor, result);
  return result;
}

}  // namespace tir2cl::driver
