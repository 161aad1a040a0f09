#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <ctime>

#include "driver/check/report.h"
#include "driver/cli/comparing.h"
#include "driver/cli/terminal.h"
#include "driver/destinations.h"
#include "driver/report/report.h"
#include "driver/tune.h"
#include "runtime/json_writer.h"

namespace tir2cl::driver {
namespace {

std::atomic<std::time_t> interrupted_at = 0;

/// The first Ctrl-C ends the search and keeps its best. A later one ends the program; one that follows at once, as
/// when a script signals both the process and its group, counts as the same.
void on_interrupt(int signal) {
  const std::time_t now = std::time(nullptr);
  if (interrupted_at == 0) interrupted_at = now;
  if (now - interrupted_at < 2) return;
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

std::string summary(const TuneResult& result) {
  if (result.device.empty()) return "not reached, so compiled plainly";
  if (result.plain_time == 0) return "out of time, so compiled plainly";
  const std::string effort =
      result.is_from_records ? "recorded"
                             : fmt::format("{} tried, {} wrong, {} failed", result.tried, result.wrong, result.failed);
  if (result.tir.empty())
    return fmt::format("nothing beat the plain compile's {} ({})", describe_time(result.plain_time), effort);
  const std::string errors =
      result.errors ? fmt::format(", error {:.1e} -> {:.1e}", result.errors->plain, result.errors->tuned) : "";
  return fmt::format("{:.2f}x faster, {} -> {}{} ({})", result.plain_time / result.tuned_time,
                     describe_time(result.plain_time), describe_time(result.tuned_time), errors, effort);
}

runtime::Json to_json(const TuneResult& result) {
  return {{"function", result.function},
          {"device", result.device},
          {"plain_us", result.plain_time},
          {"tuned_us", result.tuned_time},
          {"plain_error", result.errors ? runtime::Json(result.errors->plain) : runtime::Json()},
          {"tuned_error", result.errors ? runtime::Json(result.errors->tuned) : runtime::Json()},
          {"tried", result.tried},
          {"wrong", result.wrong},
          {"failed", result.failed},
          {"kernels", result.kernels},
          {"raised", result.raised},
          {"recorded", result.is_from_records},
          {"emulated_half", result.is_half_emulated},
          {"sizes", result.sizes}};
}

class TuneCommand : public Command {
 public:
  void declare(Options& options) override {
    options.push_back({"FILE", "", "Printed TIR: a file or a folder", &path_});
    options.push_back(
        {"-o,--output", "OUT.cl", "Write the fastest kernels here, and their plan beside them", &output_});
    options.push_back({"--tir", "OUT.tir", "Write the tuned function as TIR, which you can edit and compile", &tir_});
    options.push_back(
        {"--budget", "SECONDS", "The time to spend on each function, on average if there are several", &tune_.seconds});
    options.push_back({"--trials", "N", "The most schedules to try for each function; 0 means no limit", &trials_});
    options.push_back(
        {"-j,--jobs", "N", "How many candidate kernels to build at once; 0 picks a number for the device", &jobs_});
    inputs_.declare(options);
    arguments_.declare(options);
    program_.declare(options);
    device_.declare(options);
    options.push_back({"--json", "", "Print the results as JSON", &json_});
    options.push_back({"--html", "FILE", "Also write a page with plots, and each kernel beside its TIR", &html_});
  }

  int run() override {
    const std::vector<std::filesystem::path> read = check_usage();
    Implementation implementation = arguments_.apply(from_tir(read_source(path_), program_.compile_options()));
    implementation.targets_device = program_.target.empty();
    const html::Report report({html_, read}, {&implementation});
    tune_.compile = implementation.options;
    tune_.devices = device_.all();
    tune_.trials = trials_;
    tune_.jobs = jobs_;
    tune_.inputs = input_options(inputs_, implementation);
    tune_.keeps_to_target = !program_.target.empty();
    tune_.arguments = implementation.arguments;
    tune_.records = program_.records;
    std::signal(SIGINT, on_interrupt);
    const auto is_interrupted = [] { return interrupted_at != 0; };
    const Tuned tuned = tune(implementation.source, tune_, {ProgressBar().monitor().progress, is_interrupted});

    std::vector<SavedFile> files;
    if (!output_.empty()) files = output_files(tuned.compiled, output_);
    if (!tir_.empty()) files.push_back({tir_, tuned.tir, FileKind::Tir});
    save(std::move(files), read);
    print_diagnostics(implementation.source, tuned.compiled.diagnostics);
    for (const TuneResult& result : tuned.results) {
      if (program_.explain) print_diagnostics(implementation.source, result.notes);
      if (!json_) fmt::print("{}: {}\n", styled(stdout, Style::Bold, result.function), summary(result));
    }
    if (json_) {
      runtime::Json document{{"format", 1}};
      for (const TuneResult& result : tuned.results) document["functions"].push_back(to_json(result));
      fmt::print("{}", runtime::json_text(document, {"functions"}));
    }
    if (!json_ && !tuned.results[0].device.empty()) fmt::print("  on {}\n", tuned.results[0].device);
    if (!json_ && std::ranges::any_of(tuned.results, &TuneResult::is_half_emulated))
      fmt::print("  {}\n", kEmulatedHalfCaveat);
    if (tuned.was_interrupted || tuned.failure) print_warning("interrupted; the best kernels so far were kept");
    if (tuned.failure) std::rethrow_exception(tuned.failure);
    // Last, so that nothing which befalls the page can cost a result.
    std::fflush(stdout);
    const std::vector<std::string> kept =
        report.write(tuned, tune_, {.cancelled = is_interrupted, .activity = ProgressBar().monitor().activity});
    std::ranges::for_each(kept, print_warning);
    return 0;
  }

 private:
  /// Refuses now what would otherwise waste the whole search. Gives the files that must not be overwritten.
  std::vector<std::filesystem::path> check_usage() const {
    if (output_.empty() && tir_.empty() && program_.records.empty())
      throw UsageError("say where the result goes, with `-o`, `--tir` or `--records`");
    if (device_.is_reference()) throw UsageError("`tune` measures on a real device");
    if (is_opencl_path(path_)) throw UsageError("`tune` takes TIR, and not OpenCL");
    if (trials_ < 0 || jobs_ < 0 || jobs_ > 256)
      throw UsageError("`--trials` cannot be negative, and `--jobs` is from 0 to 256");
    std::vector<std::filesystem::path> read = inputs_.files({path_, arguments_.path, program_.target});
    std::vector<std::filesystem::path> written{output_, tir_, html_, program_.records};
    if (!output_.empty() && !is_stream(output_))
      written.insert(written.end(), {runtime::plan_path(output_), runtime::tvm_meta_path(output_)});
    std::erase(written, "");
    refuse_overwriting(written, read);
    // Records that exist may be read-only, if they hold every function already.
    if (std::error_code ignored; std::filesystem::exists(program_.records, ignored))
      std::erase(written, program_.records);
    check_destinations(written, read);
    return read;
  }

  std::string path_;
  std::string output_;
  std::string tir_;
  int64_t trials_ = 0;
  int64_t jobs_ = 0;
  bool json_ = false;
  std::string html_;
  TuneOptions tune_;
  InputFlags inputs_;
  ArgumentFlag arguments_;
  ProgramFlags program_;
  DeviceFlags device_;
};

}  // namespace

std::unique_ptr<Command> make_tune_command() { return std::make_unique<TuneCommand>(); }

}  // namespace tir2cl::driver
