#include <fmt/core.h>

#include <utility>

#include <algorithm>

#include "driver/check/folder_results.h"
#include "driver/cli/comparing.h"
#include "driver/cli/program_flags.h"
#include "driver/cli/terminal.h"
#include "driver/destinations.h"
#include "driver/report/report.h"

namespace tir2cl::driver {
namespace {

void print(const std::vector<BenchResult>& results) {
  double total = 0;
  for (const BenchResult& result : results) total += result.time.median;
  bool is_half_emulated = false;
  for (size_t i = 0; i < results.size(); ++i) {
    BenchResult result = results[i];
    // The caveat is said once for each device, and not for each function.
    is_half_emulated |= std::exchange(result.is_half_emulated, false);
    const std::string share =
        results.size() > 1 && total > 0 ? fmt::format(", {:.1f}% of all", result.time.median / total * 100) : "";
    fmt::print("{}: {}{} (median of {} calls)\n{}", styled(stdout, Style::Bold, result.function),
               describe_time(result.time.median), share, result.calls, details(result));
    if (i + 1 < results.size() && results[i + 1].device.name == result.device.name) continue;
    if (std::exchange(is_half_emulated, false)) fmt::print("  {}\n", kEmulatedHalfCaveat);
    fmt::print("  on {}\n", describe(result.device));
  }
  if (results.size() > 1) fmt::print("{} functions: {} in all\n", results.size(), describe_time(total));
}

class BenchCommand : public Command {
 public:
  void declare(Options& options) override {
    options.push_back({"FILE", "", "A file or folder of TIR, or a .cl file with its .plan.json beside it", &path_});
    options.push_back(
        {"--warmup", "SECONDS", "How long to run each function before timing it", &timing_.warmup_seconds});
    options.push_back({"--time", "SECONDS", "How long to time each function", &timing_.seconds});
    inputs_.declare(options);
    arguments_.declare(options);
    program_.declare(options);
    device_.declare(options);
    options.push_back({"--json", "", "Print the results as JSON", &json_});
    options.push_back({"--trace", "FILE", "Also write a timeline that Perfetto opens", &trace_});
    options.push_back({"--html", "FILE", "Also write a page with plots, and each kernel beside its TIR", &html_});
  }

  int run() override {
    const std::vector<std::filesystem::path> read = program_.inputs(inputs_.files({path_, arguments_.path}));
    check_destinations({trace_, html_}, read);
    const Implementation implementation = arguments_.apply(read_implementation(program_, path_));
    const BenchOptions options{input_options(inputs_, implementation), timing_, {.timeout_seconds = device_.seconds()}};
    const html::Report report({html_, read}, {&implementation});
    const std::vector<DevicePtr> devices = open_devices(device_);
    const std::vector<BenchResult> measured = bench(implementation, devices, options, ProgressBar().monitor());
    const std::vector<BenchResult> results = with_own_lines(measured, implementation.source);
    if (json_) {
      fmt::print("{}", to_json(results));
    } else {
      print(results);
      fmt::print("{}", describe_callers(results, implementation.arguments));
    }
    if (!trace_.empty()) save({{trace_, to_trace(results), FileKind::Json}});
    std::fflush(stdout);
    const std::vector<std::string> kept = report.write(measured, devices[0], options, ProgressBar().monitor());
    std::ranges::for_each(kept, print_warning);
    return 0;
  }

 private:
  std::string path_;
  tune::TimingOptions timing_;
  bool json_ = false;
  std::string trace_;
  std::string html_;
  InputFlags inputs_;
  ArgumentFlag arguments_;
  ProgramFlags program_;
  DeviceFlags device_;
};

}  // namespace

std::unique_ptr<Command> make_bench_command() { return std::make_unique<BenchCommand>(); }

}  // namespace tir2cl::driver
