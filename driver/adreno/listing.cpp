// Mesa logs a kernel in this form, with a prefix on each line:
//
//   Native code for unnamed CL shader ...
//   l27:
//   (sy)(nop2) mad.f32 r2.w, r5.w, r5.z, r2.w
//   br p0.x, #l50
//   jump #l27
//   ...
//   ; CL prog 2/1: 0 last-baryf, 0 last-helper, 0 half, 6 full, 16 constlen
//   ; CL prog 2/1: 16 max_waves, 1 double_threadsize
//
// A branch to a label above it closes a loop.

#include "driver/adreno/listing.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <initializer_list>
#include <map>
#include <span>
#include <sstream>

#include "runtime/text.h"
#include "support/error.h"

namespace tir2cl::driver::adreno {
namespace {

struct Instruction {
  std::string opcode;
  int64_t repeats = 1;
  /// The nops that the instruction's own `(nopN)` asks for.
  int64_t delay = 0;
  /// The label that it may branch to.
  std::string target;
};

Instruction parse_instruction(std::string_view line) {
  Instruction instruction;
  while (line.starts_with('(') && line.find(')') != std::string_view::npos) {
    if (line.starts_with("(rpt")) instruction.repeats += line[4] - '0';
    if (line.starts_with("(nop")) instruction.delay = line[4] - '0';
    line = runtime::trim(line.substr(line.find(')') + 1));
  }
  instruction.opcode = line.substr(0, line.find(' '));
  if (const size_t label = line.find("#l"); label != std::string_view::npos)
    instruction.target = line.substr(label + 1);
  return instruction;
}

InstructionCounts count(std::span<const Instruction> code) {
  InstructionCounts counts;
  for (const Instruction& instruction : code) {
    const auto issued_if = [&](std::initializer_list<std::string_view> stems) {
      const auto is_stem = [&](std::string_view stem) { return instruction.opcode.starts_with(stem); };
      return std::ranges::any_of(stems, is_stem) ? instruction.repeats : 0;
    };
    counts.all += instruction.repeats + instruction.delay;
    counts.nops += issued_if({"nop"}) + instruction.delay;
    counts.float_arithmetic += issued_if({"add.f", "mul.f", "mad.f", "min.f", "max.f"});
    counts.memory += issued_if({"sam", "isam", "ldg", "stg", "ldl", "stl", "ldp", "stp", "ldib", "stib", "atomic"});
    counts.private_memory += issued_if({"ldp", "stp"});
    counts.barriers += instruction.opcode == "bar" || instruction.opcode.starts_with("bar.") ? 1 : 0;
  }
  return counts;
}

std::vector<InnerLoop> find_inner_loops(std::span<const Instruction> code,
                                        const std::map<std::string, size_t>& labels) {
  // For the first instruction of each loop, the last branch back to it.
  std::map<size_t, size_t> loops;
  for (size_t at = 0; at < code.size(); ++at) {
    const auto label = labels.find(code[at].target);
    if (label != labels.end() && label->second <= at) loops[label->second] = at;
  }
  std::vector<InnerLoop> inner;
  for (const auto& [first, last] : loops) {
    const auto next = loops.upper_bound(first);
    if (next == loops.end() || next->first > last)
      inner.push_back({code[last].target, count(code.subspan(first, last + 1 - first))});
  }
  return inner;
}

/// The number before `name` in the statistics, as the 6 of `0 half, 6 full,`.
int64_t statistic(const std::string& statistics, std::string_view name) {
  const size_t end = statistics.find(fmt::format(" {},", name));
  if (end == std::string::npos) throw DeviceError(fmt::format("Mesa's listing has no figure `{}`", name));
  return std::atoll(&statistics[statistics.rfind(' ', end - 1) + 1]);
}

}  // namespace

Listing parse_listing(std::string_view log) {
  // Mesa may compile a kernel twice, and its second version is the one for launches without a global offset.
  const size_t start = log.rfind("Native code for");
  if (start == std::string_view::npos) throw DeviceError("Mesa printed no machine code");
  std::istringstream lines{std::string(log.substr(start))};
  std::string line;
  std::getline(lines, line);

  Listing listing;
  std::vector<Instruction> code;
  std::map<std::string, size_t> labels;
  std::string statistics;
  bool has_ended = false;
  while (std::getline(lines, line)) {
    constexpr std::string_view kPrefix = "MESA: info: ";
    if (line.starts_with(kPrefix)) line.erase(0, kPrefix.size());
    if (line.starts_with("; CL prog")) statistics += line + ",";
    // After the end come only the nops that fill the last line of the instruction cache.
    if (has_ended || line.empty() || line.starts_with(';')) continue;
    const bool is_label = line.ends_with(':');
    listing.assembly += (is_label ? "" : "  ") + line + "\n";
    if (is_label) {
      labels[line.substr(0, line.size() - 1)] = code.size();
    } else if (!line.starts_with('@')) {
      has_ended = code.emplace_back(parse_instruction(line)).opcode == "end";
    }
  }
  listing.full_registers = statistic(statistics, "full");
  listing.half_registers = statistic(statistics, "half");
  listing.waves = statistic(statistics, "max_waves");
  listing.instructions = count(code);
  listing.inner_loops = find_inner_loops(code, labels);
  return listing;
}

}  // namespace tir2cl::driver::adreno
