#include "verify/interpreter/interpreter.h"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <stdexcept>

#include "support/parallel.h"
#include "verify/interpreter/host.h"

namespace tir2cl::ir::interpreter {
namespace {

/// As floats: NaN, which spoils any sum, and a large number, which wins a maximum.
constexpr std::array<uint8_t, 2> kProbes = {0xFF, 0x7B};

/// Copies of the arguments that a function may change.
class Originals {
 public:
  Originals(const Function& function, std::span<const Argument> arguments)
      : arguments_(arguments), bytes_(arguments.size()) {
    if (!holds<Alloc>(function.body)) return;  // Then nothing can be undefined.
    visit_accesses(function.body, [&](const Access& access) {
      const size_t i = std::ranges::find(function.parameters, Parameter(access.memory)) - function.parameters.begin();
      if (access.is_write && i < arguments.size() && bytes_[i].empty())
        bytes_[i].assign(arguments[i].bytes.begin(), arguments[i].bytes.end());
    });
  }

  /// Whether the results, which the arguments now hold, change if what was never written is `filler`.
  bool results_change(const Function& function, Options options, uint8_t filler) const {
    std::vector<std::vector<std::byte>> results = bytes_;
    std::vector<Argument> arguments(arguments_.begin(), arguments_.end());
    for (size_t i = 0; i < results.size(); ++i) {
      if (!results[i].empty()) arguments[i].bytes = results[i];
    }
    options.after_kernel = nullptr;
    run_once(function, arguments, options, filler);
    return !std::ranges::equal(arguments, arguments_, std::ranges::equal, &Argument::bytes, &Argument::bytes);
  }

 private:
  std::span<const Argument> arguments_;
  std::vector<std::vector<std::byte>> bytes_;
};

Outcome run_and_judge(const Function& function, std::span<const Argument> arguments, const Options& options) {
  if (!options.probes_unwritten) {
    const LaunchResult result = run_once(function, arguments, options, 0);
    return {result.findings.sorted(), result.sum_length};
  }
  const Originals originals(function, arguments);
  const LaunchResult result = run_once(function, arguments, options, 0);
  Outcome outcome{result.findings.sorted(), result.sum_length};
  // Tiles that overhang an edge often compute on undefined values and then drop the results.
  const auto changes = [&](uint8_t filler) { return originals.results_change(function, options, filler); };
  if (!result.findings.has(Finding::ReadUnwritten) || result.was_stopped || std::ranges::any_of(kProbes, changes))
    return outcome;
  for (Finding& finding : outcome.findings) {
    if (finding.kind != Finding::ReadUnwritten) continue;
    finding.diagnostic.severity = Diagnostic::Warning;
    finding.diagnostic.help = "with these inputs, the value reaches no output";
  }
  return outcome;
}

/// Has the poll for cancellation enforce the timeout too.
Options with_deadline(Options options) {
  if (options.timeout_seconds <= 0) return options;
  options.cancelled = [cancelled = options.cancelled, limit = options.timeout_seconds,
                       start = std::chrono::steady_clock::now()] {
    if (cancelled && cancelled()) return true;
    if (std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() <= limit) return false;
    throw DeviceError(
        fmt::format("the reference interpreter did not finish within {:g} s\nhelp: allow longer with --timeout, or use "
                    "smaller sizes",
                    limit));
  };
  return options;
}

}  // namespace

Outcome run(const Function& function, std::span<const Argument> arguments, const Options& options) {
  if (arguments.size() != function.parameters.size())
    throw std::invalid_argument("one argument per parameter is needed");
  Outcome outcome;
  // For the large stack, which translating a deep expression needs.
  parallel_for(1, [&](size_t) { outcome = run_and_judge(function, arguments, with_deadline(options)); });
  return outcome;
}

std::string describe_index(std::span<const int64_t> shape, int64_t position) {
  std::string text;
  for (size_t axis = shape.size(); axis-- > 0;) {
    const int64_t extent = std::max<int64_t>(shape[axis], 1);
    text.insert(0, fmt::format("{}{}", axis == 0 ? "" : ", ", position % extent));
    position /= extent;
  }
  return "[" + text + "]";
}

}  // namespace tir2cl::ir::interpreter
