#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <thread>

#include "driver/check/folder_results.h"
#include "driver/cli/comparing.h"
#include "driver/cli/program_flags.h"
#include "driver/cli/terminal.h"
#include "driver/destinations.h"
#include "driver/report/report.h"

namespace tir2cl::driver {
namespace {

namespace fs = std::filesystem;

/// Tells saves apart. Editors often replace a file, so its name is followed, and it may be missing for a moment.
using Stamps = std::vector<std::pair<fs::file_time_type, uintmax_t>>;

Stamps stamps_of(const std::vector<fs::path>& paths) {
  Stamps stamps;
  std::error_code missing;
  for (const fs::path& path : paths)
    stamps.emplace_back(fs::last_write_time(path, missing), fs::file_size(path, missing));
  return stamps;
}

/// Returns once the files have changed, and have then stayed as they are for a moment.
void wait_for_save(const std::vector<fs::path>& paths, const Stamps& before) {
  constexpr std::chrono::milliseconds kInterval(50);
  for (Stamps last = before;;) {
    std::this_thread::sleep_for(kInterval);
    const Stamps now = stamps_of(paths);
    if (now != before && now == last) return;
    last = now;
  }
}

class DiffCommand : public Command {
 public:
  void declare(Options& options) override {
    options.push_back({"OLD", "", "A file or folder of TIR, or a .cl file with its .plan.json beside it", &old_path_});
    options.push_back({"NEW", "", "The edited version, in any of the forms that OLD may have", &new_path_});
    options.push_back({"--launches-from", "FILE",
                       "TIR that says how to launch a .cl side without a plan, such as TVM's", &launches_from_});
    options.push_back(
        {"--time", "SECONDS", "How long to time the two versions; 0 only compares their results", &timing_.seconds});
    options.push_back(
        {"--search", "SECONDS", "How long to look for an input that shows a difference", &search_seconds_});
    options.push_back({"--save-input", "FOLDER",
                       "Save an input that shows a difference in this folder, for use with --args", &witness_folder_});
    options.push_back({"--watch", "", "Repeat whenever a file is saved, until Ctrl-C", &watch_});
    inputs_.declare(options);
    arguments_.declare(options);
    reference_.declare(options);
    program_.declare(options);
    device_.declare(options);
    options.push_back({"--json", "", "Print the results as JSON", &json_});
    options.push_back({"--html", "FILE", "Also write a page with plots, and each kernel beside its TIR", &html_});
  }

  int run() override {
    if (!launches_from_.empty() && !is_opencl_path(old_path_) && !is_opencl_path(new_path_))
      throw UsageError("`--launches-from` is for a side that is a .cl file");
    if (watch_ && (old_path_ == "-" || new_path_ == "-")) throw UsageError("`--watch` needs files, not standard input");
    check_destinations({html_}, files_read());
    const std::vector<DevicePtr> devices = open_devices(device_);
    if (!watch_) return compare(devices);

    const std::vector<fs::path> paths = files_read();
    while (true) {
      const Stamps stamps = stamps_of(paths);
      try {
        compare(devices);
      } catch (const CompileError& error) {
        fmt::print(stderr, "{}", wants_colour(stderr) ? error.coloured : error.what());
      } catch (const InputError& error) {
        print_error(error.what());
      } catch (const DeviceError& error) {
        print_error(error.what());
      }
      std::fflush(stdout);
      fmt::print(stderr, "Waiting for a save...\n");
      wait_for_save(paths, stamps);
    }
  }

 private:
  std::vector<fs::path> files_read() const {
    return program_.inputs(inputs_.files({old_path_, new_path_, launches_from_, arguments_.path}));
  }

  void save_witnesses(const std::vector<DiffResult>& results) const {
    const std::vector<SavedFile> files = witness_files(results, witness_folder_);
    if (files.empty()) return;
    save(files, files_read());
    if (!json_) fmt::print("To try that input again, add --args {}\n", files.back().path.string());
  }

  Implementation read(const std::string& path) const {
    if (is_opencl_path(path) && launches_from_.empty() && fs::exists(path) && !fs::exists(runtime::plan_path(path))) {
      throw InputError(
          fmt::format("`{}` has no `{}` beside it\nhelp: if TVM wrote it, give its TIR with --launches-from", path,
                      runtime::plan_path(path).filename().string()));
    }
    return arguments_.apply(read_implementation(program_, path, launches_from_));
  }

  int compare(const std::vector<DevicePtr>& devices) const {
    const Implementation old_side = read(old_path_);
    const Implementation new_side = read(new_path_);
    const html::Report report({html_, files_read()}, {&old_side, &new_side});

    const DiffOptions options{reference_.options(input_options(inputs_, old_side), device_), timing_, search_seconds_};
    const std::vector<DiffResult> results = diff_and_print(old_side, new_side, devices, options);
    if (json_) {
      fmt::print("{}", to_json(with_own_lines(results, old_side.source, new_side.source)));
    } else if (const size_t total = new_side.names().size(); results.size() < total) {
      fmt::print("{} of {} functions compile to the same kernels on both sides\n", total - results.size(), total);
    }
    save_witnesses(results);
    std::fflush(stdout);
    const std::vector<std::string> kept = report.write(results, devices[0], options, ProgressBar().monitor());
    std::ranges::for_each(kept, print_warning);
    return std::ranges::all_of(results, &DiffResult::agrees) ? 0 : 1;
  }

  /// Unless JSON is wanted, each result is printed as it comes.
  std::vector<DiffResult> diff_and_print(const Implementation& old_side, const Implementation& new_side,
                                         const std::vector<DevicePtr>& devices, DiffOptions options) const {
    const ProgressBar progress;
    if (!json_)
      options.on_result = [&](const DiffResult& result) {
        progress.interject([&] { print(result, old_side, new_side); });
      };
    return diff(old_side, new_side, devices, options, progress.monitor());
  }

  static void print(const DiffResult& result, const Implementation& old_side, const Implementation& new_side) {
    print_diagnostics(old_side.source, diagnostics_of(result, 0));
    print_diagnostics(new_side.source, diagnostics_of(result, 1));
    const Style style = result.verdict == DiffResult::Identical ? Style::Green
                        : result.agrees()                       ? Style::Yellow
                                                                : Style::Red;
    fmt::print("{}: {}\n{}", result.function, styled(stdout, style, to_string(result.verdict)), details(result));
    if (result.speed) fmt::print("{}", styled(stdout, Style::Bold, speed_details(result)));
    if (result.verdict < DiffResult::Undefined) fmt::print("  on {}\n", describe(result.device));
  }

  std::string old_path_;
  std::string new_path_;
  std::string launches_from_;
  tune::TimingOptions timing_;
  double search_seconds_ = DiffOptions().search_seconds;
  std::string witness_folder_;
  bool watch_ = false;
  bool json_ = false;
  std::string html_;
  InputFlags inputs_;
  ArgumentFlag arguments_;
  ReferenceFlags reference_;
  ProgramFlags program_;
  DeviceFlags device_;
};

}  // namespace

std::unique_ptr<Command> make_diff_command() { return std::make_unique<DiffCommand>(); }

}  // namespace tir2cl::driver
