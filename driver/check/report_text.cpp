#include <fmt/core.h>

#include <algorithm>

#include "driver/check/report.h"
#include "runtime/text.h"

namespace tir2cl::driver {
namespace {

/// What to call the two values of an element.
struct Labels {
  std::string_view expected;
  std::string_view actual;
};

std::string describe(const ParamComparison& comparison, Labels labels) {
  const std::string subject =
      fmt::format("  `{}`{}", comparison.name, comparison.from_small_integers ? ", on small-integer inputs" : "");
  if (comparison.unequal == 0) return fmt::format("{}: all {} elements are identical\n", subject, comparison.elements);
  const std::string tolerance =
      fmt::format("rtol {:.2g}, atol {:.2g}", comparison.tolerance.rtol, comparison.tolerance.atol);
  const std::string worst =
      fmt::format("    the worst is {}{}: {} {}, {} {}\n", comparison.name, comparison.index, labels.expected,
                  to_string(comparison.expected), labels.actual, to_string(comparison.actual));
  if (comparison.passed()) {
    return fmt::format("{}: {} of {} elements differ within rounding ({})\n{}", subject, comparison.unequal,
                       comparison.elements, tolerance, worst);
  }
  return fmt::format("{}: {} of {} elements differ ({})\n{}", subject, comparison.wrong, comparison.elements, tolerance,
                     worst);
}

/// Where some failed, only those.
std::string describe(const Comparisons& comparisons, Labels labels) {
  std::string text;
  for (const ParamComparison& comparison : comparisons) {
    if (all_passed(comparisons) || !comparison.passed()) text += describe(comparison, labels);
  }
  return text;
}

std::string describe(const ChosenSizes& sizes) {
  if (sizes.empty()) return {};
  const auto show = [](const auto& size) { return fmt::format("{} = {}", size.first, size.second); };
  return fmt::format("  with {}; choose with --size\n", runtime::join(sizes, ", ", show));
}

std::string describe_rate(double rate) { return rate > 0 ? fmt::format("{:.1f}", rate) : "-"; }

/// The first column is aligned to the left, and the others to the right.
std::string table(const std::vector<std::vector<std::string>>& rows) {
  std::vector<size_t> widths(rows[0].size());
  for (const std::vector<std::string>& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  std::string text;
  for (const std::vector<std::string>& row : rows) {
    text += fmt::format("  {:<{}}", row[0], widths[0]);
    for (size_t i = 1; i < row.size(); ++i) text += fmt::format("  {:>{}}", row[i], widths[i]);
    text += '\n';
  }
  return text;
}

}  // namespace

std::string_view to_string(CheckResult::Status status) {
  constexpr std::string_view kNames[] = {"passed", "faulty", "mismatch", "device failed"};
  return kNames[status];
}

std::string_view to_string(DiffResult::Verdict verdict) {
  constexpr std::string_view kNames[] = {"identical", "within rounding", "different", "undefined"};
  return kNames[verdict];
}

std::string describe_time(double microseconds) {
  if (microseconds < 999.5) return fmt::format("{:.3g} us", microseconds);
  return microseconds < 999'500 ? fmt::format("{:.3g} ms", microseconds / 1e3)
                                : fmt::format("{:.2f} s", microseconds / 1e6);
}

std::string describe(const SpeedRatio& speed) {
  const std::string times =
      fmt::format("{} -> {}", describe_time(speed.old_time.median), describe_time(speed.new_time.median));
  if (speed.is_noise())
    return fmt::format("the difference in speed is noise ({:.2f}x to {:.2f}x; {})", speed.low, speed.high, times);
  if (speed.ratio > 1)
    return fmt::format("{:.2f}x faster ({:.2f} to {:.2f}; {})", speed.ratio, speed.low, speed.high, times);
  return fmt::format("{:.2f}x slower ({:.2f} to {:.2f}; {})", 1 / speed.ratio, 1 / speed.high, 1 / speed.low, times);
}

std::string describe(const DeviceName& device) {
  return device.driver.empty() ? device.name : fmt::format("{}, driver {}", device.name, device.driver);
}

std::string details(const CheckResult& result, const std::string& file) {
  constexpr Labels kLabels{"reference", "device"};
  std::string text = describe(result.chosen_sizes);
  if (!result.error.empty()) text += fmt::format("  {}\n", result.error);
  if (const std::optional<Culprit>& culprit = result.culprit) {
    text += fmt::format("  the first kernel to go wrong is `{}`, from {}:{}\n", culprit->kernel, file,
                        culprit->location.line);
    const auto is_same = [&](const ParamComparison& output) { return output.name == culprit->comparison.name; };
    if (std::ranges::none_of(result.comparisons, is_same)) text += describe(culprit->comparison, kLabels);
  }
  text += describe(result.comparisons, kLabels);
  if (!result.expectations.empty())
    text += "  against --expect:\n" + describe(result.expectations, {"expected", "computed"});
  if (result.status == CheckResult::Mismatch || result.status == CheckResult::DeviceFailed)
    text += fmt::format("  on {}\n", describe(result.device));
  return text;
}

std::string details(const DiffResult& result) {
  return describe(result.chosen_sizes) +
         (result.verdict == DiffResult::Identical ? "" : describe(result.comparisons, {"old", "new"}));
}

std::string details(const BenchResult& result) {
  std::vector<std::vector<std::string>> rows = {
      {"kernel", "line", "global", "local", "median", "10% to 90%", "share", "GFLOP/s", "GB/s"}};
  for (const KernelBench& kernel : result.kernels) {
    rows.push_back(
        {kernel.launches == 1 ? kernel.kernel : fmt::format("{} ({} launches)", kernel.kernel, kernel.launches),
         kernel.line == 0 ? "-" : std::to_string(kernel.line), runtime::join_numbers(kernel.global, "x"),
         kernel.local.empty() ? "-" : runtime::join_numbers(kernel.local, "x"), describe_time(kernel.time.median),
         fmt::format("{} to {}", describe_time(kernel.time.low), describe_time(kernel.time.high)),
         fmt::format("{:.1f}%", kernel.share * 100), describe_rate(kernel.gflops),
         describe_rate(kernel.gigabytes_per_second)});
  }
  return describe(result.chosen_sizes) + table(rows);
}

}  // namespace tir2cl::driver
