#include <fmt/core.h>

#include <algorithm>
#include <tuple>

#include "verify/interpreter/machine.h"

namespace tir2cl::ir::interpreter {
namespace {

std::string help_for(Finding::Kind kind) {
  switch (kind) {
    case Finding::ReadOutside: return "tir2cl makes the read give zero; TVM's own kernels may not";
    case Finding::MostlyOutside: return "are the coordinates swapped? The column comes first, and then the row";
    case Finding::ReadBlank: return "if it is meant only as an output, initialise it first";
    case Finding::OutputUnwritten: return "if it is meant to keep what it held, give it as an input";
    default: return {};
  }
}

}  // namespace

std::string Grid::describe(int64_t item) const {
  std::string text;
  for (const Axis& axis : axes) {
    if (axis.extent == 1) continue;
    text +=
        fmt::format("{}{} = {}", text.empty() ? "" : ", ", axis.name, axis.first + item / axis.stride % axis.extent);
  }
  return text;
}

void Findings::add(Finding::Kind kind, const Memory& memory, Location location, int64_t item,
                   const std::function<std::string()>& describe, bool is_waived) {
  auto entry = std::ranges::find_if(entries_, [&](const Entry& other) {
    const Finding& finding = other.finding;
    return finding.kind == kind && finding.memory == memory && finding.is_waived == is_waived &&
           ((memory && !is_waived) || finding.diagnostic.location.line == location.line);
  });
  if (entry == entries_.end()) {
    entry = entries_.emplace(entry);
  } else if (std::tie(entry->finding.diagnostic.location.line, entry->item) <= std::tie(location.line, item)) {
    return;
  }
  const bool is_warning =
      is_waived || kind == Finding::ReadOutside || kind == Finding::MostlyOutside || kind == Finding::ReadBlank;
  const Diagnostic diagnostic{is_warning ? Diagnostic::Warning : Diagnostic::Error, location, describe(),
                              is_waived ? "races on this line are waived" : help_for(kind)};
  *entry = {{kind, memory, diagnostic, is_waived}, item};
}

void Findings::add(const Findings& others) {
  for (const Entry& entry : others.entries_) {
    const Finding& finding = entry.finding;
    add(
        finding.kind, finding.memory, finding.diagnostic.location, entry.item, [&] { return finding.diagnostic.text; },
        finding.is_waived);
  }
}

bool Findings::has(Finding::Kind kind, const Memory& memory) const {
  return std::ranges::any_of(entries_, [&](const Entry& entry) {
    return entry.finding.kind == kind && (!memory || entry.finding.memory == memory);
  });
}

std::vector<Finding> Findings::sorted() const {
  std::vector<Finding> findings;
  findings.reserve(entries_.size());
  for (const Entry& entry : entries_) findings.push_back(entry.finding);
  std::ranges::sort(findings, {}, [](const Finding& finding) {
    return std::tie(finding.diagnostic.location.line, finding.diagnostic.location.column, finding.kind);
  });
  return findings;
}

void Machine::report(Finding::Kind kind, const Memory& memory, Location location, size_t lane,
                     const std::function<std::string()>& describe) {
  const auto with_item = [&] {
    const std::string item = launch.grid.describe(items[lane]);
    return item.empty() ? describe() : fmt::format("{} (at {})", describe(), item);
  };
  const bool is_waived = kind == Finding::Race && options.waived_races.contains(location.line);
  findings.add(kind, memory, location, items[lane], with_item, is_waived);
}

bool Outcome::failed() const {
  return std::ranges::any_of(findings,
                             [](const Finding& finding) { return finding.diagnostic.severity == Diagnostic::Error; });
}

}  // namespace tir2cl::ir::interpreter
