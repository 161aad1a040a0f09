#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "driver/check/request.h"
#include "driver/cli/command.h"
#include "driver/cli/comparing.h"
#include "driver/cli/option_groups.h"
#include "driver/cli/program_flags.h"
#include "driver/cli/terminal.h"
#include "runtime/npy.h"
#include "support/error.h"
#include "support/file.h"
#include "verify/comparison/interpret.h"

namespace tir2cl::driver {
namespace {

using namespace runtime;

/// What went into a function, and what its parameters held afterwards.
struct Outcome {
  FunctionPlan plan;
  Arguments arguments;
  std::vector<Tensor> results;
};

std::string describe_range(const Tensor& tensor) {
  std::optional<std::pair<Scalar, Scalar>> range;
  size_t nans = 0;
  for (size_t index = 0, size = tensor.size(); index < size; ++index) {
    const Scalar value = tensor.get(index);
    const double number = value.to_double();
    if (std::isnan(number)) {
      ++nans;
      continue;
    }
    if (!range) range = {value, value};
    if (number < range->first.to_double()) range->first = value;
    if (number > range->second.to_double()) range->second = value;
  }
  std::string text = range ? fmt::format(", from {} to {}", to_string(range->first), to_string(range->second)) : "";
  return nans > 0 ? fmt::format("{}, {} NaN", text, nans) : text;
}

void print_summary(const std::string& name, const Tensor& tensor) {
  constexpr size_t kShown = 8;
  fmt::print("{}: {}{}\n ", styled(stdout, Style::Bold, name), describe(tensor.dtype, tensor.shape),
             describe_range(tensor));
  for (size_t index = 0; index < std::min(kShown, tensor.size()); ++index)
    fmt::print(" {}", to_string(tensor.get(index)));
  fmt::print("{}\n", tensor.size() > kShown ? " ..." : "");
}

void print_outputs(const Outcome& outcome) {
  bool printed = false;
  for (size_t index = 0; index < outcome.results.size(); ++index) {
    // An edited kernel may write what its plan does not say, and TVM's plans say nothing.
    const Variable& param = outcome.plan.params[index];
    const bool is_declared = param.access == Access::Write || param.access == Access::ReadWrite;
    if (!is_declared && outcome.results[index] == outcome.arguments.tensors[index]) continue;
    print_summary(param.name, outcome.results[index]);
    printed = true;
  }
  if (!printed) print_warning(fmt::format("`{}` changed none of its parameters", outcome.plan.name));
}

class RunCommand : public Command {
 public:
  void declare(Options& options) override {
    options.push_back({"FILE", "", "A file or folder of TIR, or a .cl file with its .plan.json beside it", &path_});
    inputs_.declare(options);
    options.push_back({"--out", "P=FILE", "Save a parameter as .npy; without this, outputs are summarised", &outputs_});
    program_.declare(options);
    device_.declare(options);
    options.push_back({"--precompiled", "FILE", "Load the binaries that `tir2cl precompile` wrote", &precompiled_});
    options.push_back({"-v,--verbose", "", "Say which device ran, and which kernels it had to compile", &verbose_});
  }

  int run() override {
    const Outcome outcome = device_.is_reference() ? run_in_interpreter() : run_on_device();
    if (outputs_.empty()) print_outputs(outcome);
    std::vector<SavedFile> files;
    for (const auto& [param, path] : parse_param_values(outcome.plan, "--out", outputs_)) {
      files.push_back({path, to_npy(outcome.results[param]), FileKind::Binary});
    }
    save(std::move(files));
    return 0;
  }

 private:
  /// Finds every fault of the command line before any kernel runs.
  Outcome begin(const FunctionPlan& plan) const {
    std::vector<std::filesystem::path> written;
    for (const ParamValue& output : parse_param_values(plan, "--out", outputs_)) written.emplace_back(output.value);
    refuse_overwriting(written, program_.inputs(inputs_.files({path_, precompiled_})));
    for (const auto& [name, value] : inputs_.bindings()) {
      if (!has_size(plan, name)) throw InputError(fmt::format("`{}` has no size `{}`", plan.name, name));
    }
    std::vector<std::optional<Tensor>> given = inputs_.given(plan, path_);
    if (const std::vector<Variable> missing = constants_without_values(plan, given); !missing.empty())
      print_warning(fmt::format("values are made up for {}\nhelp: give the constants with `--weights FILE`",
                                describe_some(missing)));
    return {plan, complete_arguments(plan, std::move(given), inputs_.bindings(), inputs_.seed)};
  }

  Outcome run_on_device() const {
    const std::shared_ptr<Device> device = device_.open();
    LoadedProgram loaded = program_.load(path_, device->info());
    Outcome outcome = begin(find_function(loaded.program.plan, ""));
    if (!precompiled_.empty()) loaded.function_options.precompiled = load_binaries(loaded.program);
    Function function(device, loaded.program, "", std::move(loaded.function_options));
    const ProgressBar progress;
    progress.monitor().begin(outcome.plan.name, "building and running the kernels");
    outcome.results = function.run(outcome.arguments);
    if (verbose_) progress.interject([&] { print_kernels(function); });
    return outcome;
  }

  Precompiled load_binaries(const Program& program) const {
    Precompiled binaries = load_precompiled(precompiled_);
    for (const auto& [name, source] : launched_kernels(program)) {
      const auto found = binaries.find(name);
      if (found == binaries.end() || !found->second.suits(source, program.plan.build_options)) {
        print_warning(fmt::format("`{}` has no binary of this source of `{}`, which is compiled", precompiled_, name));
      } else if (found->second.built_from.empty()) {
        print_warning(
            fmt::format("`{}` does not say which source its binary of `{}` was built from\n"
                        "help: `tir2cl precompile` writes a file that does",
                        precompiled_, name));
      }
    }
    return binaries;
  }

  Outcome run_in_interpreter() const {
    if (is_opencl_path(path_)) throw UsageError("the reference interpreter runs TIR, not OpenCL");
    const Implementation tir = read_implementation(program_, path_);
    Outcome outcome = begin(only_function(tir, "run"));
    std::vector<bool> is_blank;
    is_blank.reserve(outcome.plan.params.size());
    for (const Variable& param : outcome.plan.params) is_blank.push_back(may_write(param.access));
    for (const ParamValue& input : parse_param_values(outcome.plan, "--in", inputs_.inputs))
      is_blank[input.param] = false;
    Arguments results = outcome.arguments;
    const ir::interpreter::Outcome report = tir.locating_errors([&] {
      const ProgressBar progress;
      progress.monitor().begin(outcome.plan.name, "interpreting");
      return verify::interpret(tir.functions[0], results, is_blank, {.timeout_seconds = device_.seconds()});
    });
    print_diagnostics(tir.source, verify::diagnostics_of(report));
    if (report.failed()) throw Exit();
    outcome.results = std::move(results.tensors);
    return outcome;
  }

  static void print_kernels(const Function& function) {
    fmt::print(stderr, "device: {}\n", function.device().info().name);
    std::set<Handle> seen;
    std::vector<ScheduledLaunch> launches = function.schedule().launches;
    launches.insert(launches.end(), function.schedule().set_up.begin(), function.schedule().set_up.end());
    for (size_t index = 0; index < launches.size(); ++index) {
      const KernelInfo& kernel = function.kernel_info(index);
      if (!seen.insert(kernel.handle).second) continue;
      fmt::print(stderr, "{}: {}\n", describe(*launches[index].step),
                 kernel.compiled ? "compiled" : "loaded from a binary");
    }
  }

  std::string path_;
  std::vector<std::string> outputs_;
  std::string precompiled_;
  bool verbose_ = false;
  InputFlags inputs_;
  ProgramFlags program_;
  DeviceFlags device_;
};

}  // namespace

std::unique_ptr<Command> make_run_command() { return std::make_unique<RunCommand>(); }

}  // namespace tir2cl::driver
