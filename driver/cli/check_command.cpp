#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "driver/check/folder_results.h"
#include "driver/cli/comparing.h"
#include "driver/cli/program_flags.h"
#include "driver/cli/terminal.h"
#include "runtime/npy.h"
#include "support/file.h"
#include "support/parallel.h"

namespace tir2cl::driver {
namespace {

class CheckCommand : public Command {
 public:
  void declare(Options& options) override {
    options.push_back({"FILE", "", "TIR: a file or a folder", &path_});
    inputs_.declare(options);
    arguments_.declare(options);
    options.push_back({"--expect", "P=FILE", "A .npy file that parameter P should equal afterwards", &expect_});
    options.push_back(
        {"--kernels", "FILE", "Run this .cl file, ours or TVM's, in place of compiling the TIR", &kernels_});
    reference_.declare(options);
    program_.declare(options);
    device_.declare(options);
    options.push_back({"--jobs", "N", "How many functions to check at once; 0 means one per core, up to 8", &jobs_});
    options.push_back({"--json", "", "Print the results as JSON", &json_});
    options.push_back({"--junit", "FILE", "Also write the results as JUnit XML", &junit_});
  }

  int run() override {
    if (is_opencl_path(path_))
      throw UsageError(
          fmt::format("`check` needs TIR as its reference\nhelp: tir2cl check FILE.tir --kernels {}", path_));
    if (!kernels_.empty() && !is_opencl_path(kernels_)) throw UsageError("`--kernels` needs a .cl file");
    if (!junit_.empty())
      refuse_overwriting({junit_},
                         program_.inputs(files_in(expect_, inputs_.files({path_, kernels_, arguments_.path}))));
    const Implementation implementation = arguments_.apply(
        kernels_.empty() ? read_implementation(program_, path_) : read_implementation(program_, kernels_, path_));
    const std::vector<CheckResult> results = check_and_print(implementation);

    if (json_) {
      fmt::print("{}", to_json(with_own_lines(results, implementation.source)));
    } else {
      print_summary(results);
    }
    if (!junit_.empty())
      save({{junit_, to_junit(with_own_lines(results, implementation.source), implementation.source.name),
             FileKind::Xml}});
    const auto count = [&](CheckResult::Status status) {
      return std::ranges::count(results, status, &CheckResult::status);
    };
    return count(CheckResult::DeviceFailed) > 0 ? 3 : count(CheckResult::Passed) < std::ssize(results) ? 1 : 0;
  }

 private:
  /// Unless JSON is wanted, each result is printed as it comes.
  std::vector<CheckResult> check_and_print(const Implementation& implementation) const {
    CheckOptions options{reference_.options(input_options(inputs_, implementation), device_),
                         read_expected(implementation)};
    const std::vector<DevicePtr> opened = devices(implementation.functions.size());
    const ProgressBar progress;
    if (!json_)
      options.on_result = [&](const CheckResult& result) {
        progress.interject([&] { print(result, implementation); });
      };
    return check(implementation, opened, options, progress.monitor());
  }

  std::vector<std::optional<runtime::Tensor>> read_expected(const Implementation& implementation) const {
    if (expect_.empty()) return {};
    const runtime::FunctionPlan function = only_function(implementation, "--expect");
    std::vector<std::optional<runtime::Tensor>> tensors(function.params.size());
    for (const auto& [param, path] : parse_param_values(function, "--expect", expect_))
      tensors[param] = runtime::load_npy(path);
    return tensors;
  }

  /// Building kernels takes most of the time, so each job on this machine gets a driver process of its own.
  std::vector<DevicePtr> devices(size_t functions) const {
    constexpr size_t kMostByDefault = 8;
    if (jobs_ < 0) throw UsageError("`--jobs` needs a number that is not negative");
    std::vector<DevicePtr> devices = open_devices(device_);
    const size_t jobs =
        std::min(functions, jobs_ > 0 ? static_cast<size_t>(jobs_) : std::min(core_count(), kMostByDefault));
    while (device_.remotes.empty() && devices.size() < jobs) devices.push_back(open_devices(device_)[0]);
    return devices;
  }

  static void print(const CheckResult& result, const Implementation& implementation) {
    const bool has_passed = result.status == CheckResult::Passed;
    const Style style = has_passed                                  ? Style::Green
                        : result.status == CheckResult::NeedsInputs ? Style::Yellow
                                                                    : Style::Red;
    print_diagnostics(implementation.source, result.diagnostics);
    fmt::print("{}: {}\n", result.function, styled(stdout, style, to_string(result.status)));
    if (!has_passed || implementation.functions.size() == 1) fmt::print("{}", details(result, implementation.source));
  }

  void print_summary(const std::vector<CheckResult>& results) const {
    size_t passed = 0;
    std::set<std::string> devices;
    for (const CheckResult& result : results) {
      passed += result.status == CheckResult::Passed ? 1 : 0;
      devices.insert(describe(result.device));
    }
    if (results.size() > 1) fmt::print("{} of {} functions passed\n", passed, results.size());
    if (passed < results.size()) return;
    if (device_.is_reference()) {
      fmt::print("Only the sanitiser ran; no kernel was compiled.\n");
      return;
    }
    for (const std::string& device : devices) fmt::print("Ran on {}.\n", device);
    fmt::print(
        "This verifies the compilation, not an edit: to see whether an edit changed the results, use `tir2cl diff OLD "
        "NEW`.\n");
  }

  std::string path_;
  std::vector<std::string> expect_;
  std::string kernels_;
  int64_t jobs_ = 0;
  bool json_ = false;
  std::string junit_;
  InputFlags inputs_;
  ArgumentFlag arguments_;
  ReferenceFlags reference_;
  ProgramFlags program_;
  DeviceFlags device_;
};

}  // namespace

std::unique_ptr<Command> make_check_command() { return std::make_unique<CheckCommand>(); }

}  // namespace tir2cl::driver
