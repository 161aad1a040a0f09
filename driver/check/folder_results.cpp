#include "driver/check/folder_results.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "support/joined_text.h"

namespace tir2cl::driver {
namespace {

void renumber(uint32_t& line, const JoinedText& files) { line = files.place_of(line).line; }

void renumber(ir::Diagnostics& diagnostics, const JoinedText& files) {
  for (ir::Diagnostic& diagnostic : diagnostics) renumber(diagnostic.location.line, files);
}

}  // namespace

std::vector<CheckResult> with_own_lines(std::vector<CheckResult> results, const Source& source) {
  const JoinedText files(source.name, source.text);
  for (CheckResult& result : results) {
    renumber(result.diagnostics, files);
    if (result.culprit) renumber(result.culprit->location.line, files);
  }
  return results;
}

std::vector<DiffResult> with_own_lines(std::vector<DiffResult> results, const Source& before, const Source& after) {
  const JoinedText sides[] = {{before.name, before.text}, {after.name, after.text}};
  for (DiffResult& result : results) {
    renumber(result.old_diagnostics, sides[0]);
    renumber(result.new_diagnostics, sides[1]);
    for (size_t side = 0; side < std::size(sides); ++side) {
      for (ir::Location& place : result.proof.places[side]) renumber(place.line, sides[side]);
    }
  }
  return results;
}

std::vector<BenchResult> with_own_lines(std::vector<BenchResult> results, const Source& source) {
  const JoinedText files(source.name, source.text);
  for (BenchResult& result : results) {
    for (KernelBench& kernel : result.kernels) renumber(kernel.line, files);
  }
  return results;
}

std::string details(const CheckResult& result, const Source& source) {
  if (!result.culprit) return details(result, source.name);
  return details(with_own_lines({result}, source)[0],
                 JoinedText(source.name, source.text).place_of(result.culprit->location.line).file);
}

std::string describe_callers(std::span<const BenchResult> results, const ArgumentFile& arguments) {
  struct Total {
    double time = 0;
    int64_t calls = 0;
    std::pair<double, std::string> most;
  };
  std::map<std::string, Total> totals;
  for (const BenchResult& result : results) {
    for (const auto& [caller, calls] : arguments.calls(result.function)) {
      Total& total = totals[caller];
      const double time = result.time.median * static_cast<double>(calls);
      total.time += time;
      total.calls += calls;
      total.most = std::max(total.most, {time, result.function});
    }
  }
  std::string text;
  for (const auto& [caller, total] : totals) {
    if (results.size() == 1 || total.time <= 0) continue;
    text += fmt::format("`{}` makes {} of these calls, which take {}; {:.0f}% is in `{}`\n", caller, total.calls,
                        describe_time(total.time), total.most.first / total.time * 100, total.most.second);
  }
  return text;
}

}  // namespace tir2cl::driver
