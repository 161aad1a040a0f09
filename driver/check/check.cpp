#include "driver/check/check.h"

#include <fmt/core.h>

#include <chrono>
#include <future>

#include "codegen/lifetimes.h"
#include "driver/check/culprit.h"
#include "driver/check/models.h"
#include "driver/check/request.h"
#include "support/parallel.h"
#include "verify/comparison/interpret.h"
#include "verify/inputs/fitting.h"
#include "verify/inputs/sizes.h"

namespace tir2cl::driver {
namespace {

using ir::interpreter::Finding;
using runtime::Tensor;

/// Whether this is a fault in how work-items keep order with each other.
bool is_disorder(const Finding& finding) {
  return (finding.kind == Finding::Race || finding.kind == Finding::DivergentBarrier) && !finding.is_waived;
}

class Checker {
 public:
  Checker(const Implementation& implementation, const ir::Function& function, const DevicePtr& device,
          const CheckOptions& options, const Monitor& monitor, CheckResult& result)
      : implementation_(implementation),
        function_(function),
        device_(device),
        options_{options_for({implementation, function.name}, options.reference, monitor), options.expect},
        monitor_(monitor),
        result_(result) {}

  CheckResult::Status run() {
    if (device_)
      loading_ = std::async(std::launch::async, [&] { return implementation_.load(function_.name, device_); });
    monitor_.begin(function_.name, "interpreting");
    const verify::Reference reference(function_, options_.reference);
    const CheckResult::Status status = judge(reference);
    if (status != CheckResult::Passed) return status;
    if (!sanitise_rare_branches(reference)) return CheckResult::Faulty;
    if (implementation_.kernels) search_for_witness(reference, kernels());
    return has_agreed(result_) ? judge_larger_sizes(reference) : CheckResult::Mismatch;
  }

 private:
  runtime::Function& kernels() { return kernels_ ? *kernels_ : kernels_.emplace(loading_.get()); }

  CheckResult::Status judge(const verify::Reference& reference) {
    result_.diagnostics = verify::diagnostics_of(reference.outcome());
    result_.chosen_sizes = reference.inputs().chosen_sizes();
    result_.needed_inputs = reference.needed_inputs();
    if (reference.outcome().failed()) return result_.needed_inputs ? CheckResult::NeedsInputs : CheckResult::Faulty;
    if (!implementation_.kernels && !sanitise_compiled(reference)) return CheckResult::Faulty;
    if (device_) {
      monitor_.begin(function_.name, "building and running the kernels");
      run_trials(reference, kernels());
    } else {
      note_expectations(reference, reference.trials()[0].expected);
    }
    if (!has_agreed(result_)) return CheckResult::Mismatch;
    return result_.needed_inputs ? CheckResult::NeedsInputs : CheckResult::Passed;
  }

  /// The result stays that of the usual sizes, unless the larger ones show a fault.
  CheckResult::Status judge_larger_sizes(const verify::Reference& usual) {
    const std::optional<verify::ChosenSizes> sizes = sizes_past_one_tile(function_, usual.roles(), usual.inputs());
    if (!sizes || !options_.expect.empty()) return CheckResult::Passed;
    verify::ReferenceOptions options = options_.reference;
    options.inputs.sizes = resized(usual.inputs(), *sizes).options().sizes;
    options.tries_small_integers = false;
    const CheckResult passed = result_;
    result_.comparisons.clear();
    try {
      const CheckResult::Status status = judge(verify::Reference(function_, options));
      result_.chosen_sizes = *sizes;
      if (status == CheckResult::Faulty || status == CheckResult::Mismatch) return status;
    } catch (const InputError&) {
      // The function does not take these sizes.
    }
    result_ = passed;
    return CheckResult::Passed;
  }

  /// Values from -1 to 1 may never take a branch that stores, so larger ones go through the sanitiser too.
  bool sanitise_rare_branches(const verify::Reference& reference) {
    verify::ParamSet deciding;
    for (const ir::Memory& memory : written_memories(function_.body)) deciding |= reference.roles().placement(memory);
    deciding = deciding.without(reference.roles().indices | reference.roles().counts);
    for (const double magnitude : {16.0, 1e4}) {
      const verify::Distribution values = verify::Distribution::between(-magnitude, magnitude);
      runtime::Arguments arguments = reference.trials()[0].arguments;
      std::mt19937_64 random(options_.reference.inputs.seed);
      std::string changes;
      for (size_t i = 0; i < arguments.tensors.size(); ++i) {
        runtime::Tensor& tensor = arguments.tensors[i];
        if (!deciding.contains(i) || !reference.inputs().is_drawn(i) || !is_float(tensor.dtype) || tensor.shape.empty())
          continue;
        values.fill(tensor, random);
        changes +=
            fmt::format(", with `{}` {}", reference.inputs().signature().params[i].name, values.describe(tensor.dtype));
      }
      if (changes.empty()) return true;
      for (const Finding& finding :
           verify::interpret(function_, arguments, reference.inputs().is_blank(), options_.reference.interpreter)
               .findings) {
        if (!is_disorder(finding)) continue;
        result_.diagnostics.emplace_back(finding.diagnostic).text += changes;
        return false;
      }
    }
    return true;
  }

  void note_expectations(const verify::Reference& reference, const verify::Tensors& actual) {
    result_.expectations = compare_with_expected(
        reference.inputs().signature(), options_.expect, actual,
        [&](const verify::Tensors& given) { return reference.judge(reference.trials()[0], given, actual); });
  }

  /// A race that the compiler has made may not show on this device, so the IR that it prints is interpreted too.
  bool sanitise_compiled(const verify::Reference& reference) {
    if (!device_) return true;
    ir::Function compiled;
    ir::Diagnostics ignored;
    const codegen::Options options = implementation_.compile_options(device_->info()).codegen;
    try {
      parallel_for(1, [&](size_t) { compiled = driver::advance_to("final", function_, {options, ignored}); });
    } catch (const ir::ProgramError&) {
      return true;  // Loading the kernels reports this.
    }
    runtime::Arguments arguments = reference.trials()[0].arguments;
    ir::interpreter::Options how = options_.reference.interpreter;
    how.probes_unwritten = false;
    bool is_clean = true;
    for (const Finding& finding : verify::interpret(compiled, arguments, reference.inputs().is_blank(), how).findings) {
      if (!is_disorder(finding)) continue;
      ir::Diagnostic& diagnostic = result_.diagnostics.emplace_back(finding.diagnostic);
      diagnostic.text = "in the compiled kernels only: " + diagnostic.text;
      diagnostic.help = "the TIR itself is sound, so this is a fault of tir2cl; another `-O` level may avoid it";
      is_clean = false;
    }
    return is_clean;
  }

  void run_trials(const verify::Reference& reference, runtime::Function& kernels) {
    for (const verify::Trial& trial : reference.trials()) {
      const std::vector<Tensor> actual = kernels.run(trial.arguments);
      result_.error = verify::describe_stray_stores(kernels);
      if (&trial == reference.trials().data()) note_expectations(reference, actual);
      const verify::Comparisons comparisons = reference.judge(trial, trial.expected, actual);
      result_.comparisons.insert(result_.comparisons.end(), comparisons.begin(), comparisons.end());
      if (!all_passed(comparisons)) {
        result_.culprit = find_culprit(function_, reference, trial, kernels, options_.reference);
        retry_unoptimised(reference, trial);
      }
      if (!all_passed(comparisons) || !result_.error.empty()) return;
    }
  }

  void retry_unoptimised(const verify::Reference& reference, const verify::Trial& trial) {
    try {
      const std::vector<Tensor> actual =
          implementation_.load(function_.name, device_, "-cl-opt-disable").run(trial.arguments);
      result_.is_right_unoptimised = all_passed(reference.judge(trial, trial.expected, actual));
    } catch (const DeviceError&) {
      // Unoptimised kernels may not fit the device. The mismatch stands, with nothing known of its cause.
    }
  }

  /// Kernels that a person may have edited can be wrong for rare inputs alone.
  void search_for_witness(const verify::Reference& reference, runtime::Function& kernels) {
    const runtime::Program given = implementation_.program(function_.name, device_->info());
    std::array programs{given, given};
    try {
      programs[0] =
          compile(implementation_.source, {function_}, implementation_.compile_options(device_->info())).program;
    } catch (const CompileError&) {
      // Our own kernels would only have helped to see which constants are new.
    }
    const verify::SearchRequest request{
        .sides = {verify::Side{&function_, nullptr, options_.reference.interpreter}, verify::Side{.kernels = &kernels}},
        .reference = &reference,
        .inputs = reference.inputs(),
        .hints = verify::hints_from_opencl(programs, &function_),
        .tolerance = options_.reference.tolerance};
    monitor_.begin(function_.name, "searching for an input that shows a fault");
    result_.witness = search(request, monitor_).witness;
    if (!result_.witness) return;
    result_.comparisons = result_.witness->ruling.comparisons;
    result_.error = result_.witness->ruling.stray_store;
  }

  const Implementation& implementation_;
  const ir::Function& function_;
  const DevicePtr& device_;
  const CheckOptions options_;
  const Monitor& monitor_;
  CheckResult& result_;
  /// The kernels are built while the interpreter runs.
  std::future<runtime::Function> loading_;
  std::optional<runtime::Function> kernels_;
};

}  // namespace

std::vector<CheckResult> check(const Implementation& implementation, std::span<const DevicePtr> devices,
                               const CheckOptions& options, const Monitor& monitor) {
  if (implementation.functions.empty()) throw UsageError("there is no TIR to check against");
  require_runnable(implementation, devices[0]);
  validate(options.reference);
  for (size_t i = 0; i < options.expect.size(); ++i) {
    const runtime::FunctionPlan function = implementation.params(implementation.functions[0].name);
    if (options.expect[i] && !may_write(function.params[i].access))
      throw InputError(fmt::format("`{}` is not an output of `{}`", function.params[i].name, function.name));
  }
  std::vector<CheckResult> results(implementation.functions.size());
  const auto check_one = [&](size_t i, const DevicePtr& device) {
    const auto start = std::chrono::steady_clock::now();
    CheckResult& result = results[i] = {
        .function = implementation.functions[i].name, .status = CheckResult::Faulty, .device = name_of(device)};
    try {
      const ir::Function& function = implementation.functions[i];
      result.status = codegen::is_model(function) || asks_for_float16(implementation, function)
                          ? check_model(implementation, function, device, options, monitor, result)
                          : Checker(implementation, function, device, options, monitor, result).run();
    } catch (const CompileError& error) {
      result.diagnostics = error.diagnostics;
    } catch (const ir::ProgramError& error) {
      result.diagnostics.push_back(error.diagnostic);
    } catch (const InputError& error) {
      if (results.size() == 1) throw;
      result.error = error.what();
    } catch (const runtime::DeviceLost&) {
      throw;
    } catch (const DeviceError& error) {
      result.status = CheckResult::DeviceFailed;
      result.error = error.what();
    }
    result.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  };
  share_out(implementation.names(), devices, monitor, check_one, [&](size_t i) {
    if (options.on_result) options.on_result(results[i]);
  });
  return results;
}

}  // namespace tir2cl::driver
