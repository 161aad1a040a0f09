// Runs seeded random programs in the interpreter and on a device, and shrinks those on which they disagree.

#include <fmt/core.h>

#include <atomic>
#include <map>
#include <mutex>

#include "driver/check/report.h"
#include "driver/tune.h"
#include "support/file.h"
#include "support/parallel.h"
#include "tests/random/generator.h"

namespace tir2cl::random {
namespace {

constexpr std::string_view kUsage = R"(usage: random_programs [OPTION VALUE]...
  --count N          programs to try (20)
  --seed N           that of the first; each of the others adds one (0)
  --levels DIGITS    optimisation levels, taken in turn (012)
  --device TEXT      as for tir2cl; `reference` only compiles and sanitises
  --build-options T  for the driver's compiler
  --tune N           write layers only, and have the tuner try this many candidates for each (0)
  --jobs N           programs at a time (one per core)
  --shrink N         attempts to spend on shrinking each failure (300)
  --dump FILE        only write the programs, as one file for `tir2cl check`
)";

class Tester {
 public:
  explicit Tester(std::map<std::string, std::string> options) : options_(std::move(options)) {}

  int run() {
    if (!options_["--dump"].empty()) return dump();
    const size_t jobs = number("--jobs") > 0 ? number("--jobs") : core_count();
    std::atomic<uint64_t> next = 0;
    const auto work = [&](size_t) {
      // Drivers build one program at a time, so each job has a process of its own.
      const driver::DevicePtr device =
          options_.at("--device") == "reference"
              ? nullptr
              : runtime::open_device({.name = options_.at("--device"), .isolated = true, .runner = TIR2CL_RUNNER});
      for (uint64_t i = next++; i < number("--count"); i = next++) test(number("--seed") + i, device);
    };
    parallel_for(jobs, work, jobs);
    fmt::print("{} programs, {} failed; {} driver failures did not repeat\n", number("--count"), failures_,
               passing_crashes_.load());
    return failures_ == 0 ? 0 : 1;
  }

 private:
  /// Why a program failed. Shrinking keeps to one `kind`.
  struct Failure {
    std::string kind;
    std::string details;
  };

  uint64_t number(const std::string& option) const { return std::stoull(options_.at(option)); }

  std::string program_for(Choices& choices, uint64_t seed) const {
    return generate(choices, fmt::format("seed_{}", seed), number("--tune") > 0);
  }

  /// No candidate may be wrong, and the result must agree with the original in the interpreter.
  Failure try_tuning(const driver::Source& source, const driver::DevicePtr& device) const {
    const driver::Tuned tuned =
        driver::tune(source, {.devices = {{.name = options_.at("--device"), .runner = TIR2CL_RUNNER}},
                              .trials = number("--tune"),
                              .jobs = 1});
    if (tuned.results.at(0).wrong > 0) return {"wrong candidate", "the tuner made a candidate with wrong results\n"};
    const verify::Reference reference(tuned.compiled.functions.at(0));
    runtime::Function function(device, tuned.compiled.program);
    for (const verify::Trial& trial : reference.trials()) {
      if (!verify::all_passed(reference.judge(trial, trial.expected, function.run(trial.arguments))))
        return {"wrong winner", tuned.tir};
    }
    return {};
  }

  int dump() const {
    std::string text;
    for (uint64_t seed = number("--seed"); seed < number("--seed") + number("--count"); ++seed) {
      Choices choices(seed);
      text += program_for(choices, seed) + "\n";
    }
    replace_files({{options_.at("--dump"), text}});
    return 0;
  }

  Failure try_program(const std::string& text, int level, const driver::DevicePtr& device) const {
    const auto first_words = [](std::string_view message) {
      std::string words(message.substr(0, message.find('`')));
      std::erase_if(words, [](char c) { return c >= '0' && c <= '9'; });
      return words;
    };
    try {
      driver::Implementation program = driver::from_tir(
          {"random.tir", text},
          {.codegen = {.level = level, .verifies_passes = true}, .build_options = options_.at("--build-options")});
      program.cache = false;
      if (!device) program.program(program.names()[0], kAnyDevice);
      const driver::CheckResult result =
          check(program, {&device, 1}, {.reference = {.interpreter = {.threads = 1}}})[0];
      if (result.status == driver::CheckResult::Passed)
        return device && number("--tune") > 0 ? try_tuning({"random.tir", text}, device) : Failure();
      for (const ir::Diagnostic& diagnostic : result.diagnostics) {
        if (diagnostic.severity != ir::Diagnostic::Error) continue;
        return {"error: " + first_words(diagnostic.text),
                fmt::format("line {}: {}\n", diagnostic.location.line, diagnostic.text)};
      }
      return {std::string(to_string(result.status)), details(result, "random.tir")};
    } catch (const std::exception& error) {
      return {"exception: " + first_words(error.what()), error.what() + std::string("\n")};
    }
  }

  void test(uint64_t seed, const driver::DevicePtr& device) {
    const std::string& levels = options_.at("--levels");
    const int level = levels.at(seed % levels.size()) - '0';
    Choices choices(seed);
    const std::string original = program_for(choices, seed);
    std::string kind = try_program(original, level, device).kind;
    // A driver's compiler can die of what it built earlier. The second try is in a fresh process.
    if (kind == to_string(driver::CheckResult::DeviceFailed)) {
      kind = try_program(original, level, device).kind;
      passing_crashes_ += kind.empty() ? 1 : 0;
    }
    if (kind.empty()) return;
    std::map<std::string, bool> tried;
    const auto fails = [&](Choices& candidate) {
      const auto [entry, is_new] = tried.try_emplace(program_for(candidate, seed));
      if (is_new) entry->second = try_program(entry->first, level, device).kind == kind;
      return entry->second;
    };
    Choices smallest(shrink(std::move(choices), fails, static_cast<int>(number("--shrink"))).taken());
    const std::string text = program_for(smallest, seed);
    const std::string details = try_program(text, level, device).details;
    const std::lock_guard lock(mutex_);
    ++failures_;
    fmt::print("FAILED seed {} at -O{}: {}\n{}{}\n", seed, level, kind, details, text);
    std::fflush(stdout);
  }

  /// What programs are compiled for where there is no device.
  static inline const runtime::DeviceInfo kAnyDevice{.fp64 = true,
                                                     .images = true,
                                                     .compute_units = 1,
                                                     .max_group_size = 1024,
                                                     .max_group_extents = {1024, 1024, 1024},
                                                     .local_memory_bytes = 64 << 10,
                                                     .max_image = {16384, 16384, 2048},
                                                     .max_read_images = 128,
                                                     .max_write_images = 64,
                                                     .max_argument_bytes = 1024};

  std::map<std::string, std::string> options_;
  std::mutex mutex_;
  int failures_ = 0;
  std::atomic<int> passing_crashes_ = 0;
};

}  // namespace
}  // namespace tir2cl::random

int main(int argc, char** argv) {
  std::map<std::string, std::string> options = {{"--count", "20"},   {"--seed", "0"},         {"--levels", "012"},
                                                {"--device", ""},    {"--build-options", ""}, {"--jobs", "0"},
                                                {"--shrink", "300"}, {"--dump", ""},          {"--tune", "0"}};
  for (int i = 1; i < argc; i += 2) {
    if (i + 1 == argc || !options.contains(argv[i])) {
      fmt::print(stderr, "{}", tir2cl::random::kUsage);
      return 2;
    }
    options[argv[i]] = argv[i + 1];
  }
  try {
    return tir2cl::random::Tester(std::move(options)).run();
  } catch (const std::exception& error) {
    fmt::print(stderr, "random_programs: error: {}\n", error.what());
    return 3;
  }
}
