#include "frontend/frontend.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "frontend/limits.h"
#include "frontend/relax/dataflow.h"
#include "frontend/script/functions.h"
#include "support/parallel.h"
#include "support/text.h"

namespace tir2cl::frontend {
namespace {

/// Calls `work` on each unit in parallel, the longest first, so that no core is left with a long one at the end.
void for_each_unit(std::vector<Unit*> units, const std::function<void(Unit&)>& work) {
  std::ranges::stable_sort(units, std::greater(), [](const Unit* unit) { return unit->source.text.size(); });
  parallel_for(units.size(), [&](size_t i) { work(*units[i]); });
}

InputError too_large(const std::string& limit) { return InputError{"the input is too large: the limit is " + limit}; }

void check_size(const Outline& outline) {
  if (outline.functions.size() > kMaxFunctions) throw too_large(fmt::format("{} functions", kMaxFunctions));
  size_t bytes = 0;
  for (const FunctionText& function : outline.functions) bytes += function.text.size();
  if (bytes <= kMaxInputMarks) return;
  size_t marks = 0;
  for (const FunctionText& function : outline.functions) {
    marks += std::ranges::count_if(function.text, [](char c) { return c != ' ' && c != '\t' && !is_name_byte(c); });
  }
  if (marks > kMaxInputMarks) throw too_large(fmt::format("{} operators, brackets and lines", kMaxInputMarks));
}

std::vector<Unit*> read_units(Script& script) {
  std::vector<Unit*> units;
  for (const FunctionText& source : script.outline.functions) {
    units.push_back(&script.units.emplace_back());
    units.back()->source = source;
  }
  for_each_unit(units, read_unit);
  for (Unit* unit : units) {
    script.index.emplace(std::pair(unit->source.module, unit->name), unit);
    script.index.emplace(std::pair(unit->source.module, std::string(unit->source.name)), unit);
  }
  return units;
}

/// The functions that no other of their own language calls. Those that would launch nothing are skipped, unless nothing
/// else is left.
std::vector<Unit*> find_entry_points(const Script& script, const std::vector<Unit*>& units) {
  std::unordered_set<const Unit*> callers;
  for (const Unit* unit : units) {
    for (const std::string& name : unit->callees) {
      Unit* callee = script.find(*unit, name);
      if (callee != nullptr && callee != unit && callee->source.is_relax == unit->source.is_relax)
        callee->is_called = true;
      // A model's layer is launched, even if it has neither threads nor blocks.
      if (callee != nullptr && unit->source.is_relax && !callee->source.is_relax && !callee->has_threads)
        callee->is_unscheduled = true;
      if (callee != nullptr || contains(name, "_kernel")) callers.insert(unit);
    }
  }
  std::vector<Unit*> launching;
  std::vector<Unit*> threadless;
  for (Unit* unit : units) {
    if (unit->is_called) continue;
    const bool launches =
        unit->source.is_relax || unit->has_threads || unit->is_unscheduled || unit->is_packed || callers.contains(unit);
    (!unit->def || launches ? launching : threadless).push_back(unit);
  }
  // Reading them finds the statement to blame. If all are called, they call each other.
  if (launching.empty()) return threadless.empty() ? units : threadless;
  for (Unit* unit : threadless) {
    if (!unit->def) continue;
    unit->diagnostics.push_back({ir::Diagnostic::Warning, unit->def->target->location,
                                 fmt::format("`{}` binds no threads, so it is skipped", unit->name)});
  }
  return launching;
}

/// Gives the entry points distinct identifiers. The first of a name keeps it, whether or not it has errors, so that a
/// name never stands for another function.
std::vector<std::string> separate_names(const std::vector<Unit*>& entry_points) {
  std::vector<std::string> names;
  std::unordered_map<std::string, size_t> uses;
  for (const Unit* unit : entry_points) {
    std::string& name = names.emplace_back(unit->name);
    std::ranges::replace_if(
        name, [](char c) { return !is_name_byte(c); }, '_');
    if (name.empty() || (name[0] >= '0' && name[0] <= '9')) name.insert(name.begin(), 'f');
    uses[name] = 0;
  }
  for (std::string& name : names) {
    const std::string stem = name;
    size_t& count = uses[stem];
    if (count++ == 0) continue;
    while (!uses.emplace(name = fmt::format("{}_v{}", stem, count), 1).second) ++count;
  }
  return names;
}

/// The entry points without the TIR functions of the modules that have a Relax function.
std::vector<Unit*> without_layers(std::vector<Unit*> entry_points) {
  std::unordered_set<size_t> models;
  for (const Unit* unit : entry_points) {
    if (unit->source.is_relax) models.insert(unit->source.module);
  }
  std::erase_if(entry_points,
                [&](const Unit* unit) { return !unit->source.is_relax && models.contains(unit->source.module); });
  return entry_points;
}

/// Sets the `result` of each of the units. A TIR function is read once, however often models call it.
void read_functions(const Script& script, const std::vector<Unit*>& units) {
  std::vector<Unit*> models;
  std::set<Unit*> functions;
  for (Unit* unit : units) {
    if (unit->source.is_relax) {
      models.push_back(unit);
    } else {
      functions.insert(unit);
    }
  }
  std::vector<std::optional<relax::Dataflow>> flows(models.size());
  // Models share the budget, and are taken in order so that the same one always exceeds it.
  relax::Budget budget;
  const auto for_each_model = [&](const std::function<void(size_t)>& work) { parallel_for(models.size(), work, 1); };
  for_each_model([&](size_t i) { flows[i] = read_dataflow(script, *models[i], budget, models[i]->diagnostics); });
  for (const auto& flow : flows) {
    if (!flow) continue;
    for (const relax::Layer& layer : flow->layers) functions.insert(layer.callee);
  }
  for_each_unit({functions.begin(), functions.end()}, [&](Unit& unit) {
    if (!unit.source.is_cut_short) unit.result = read_entry_point(script, unit, unit.diagnostics);
    // The syntax takes as much memory as the IR, and nothing else needs it.
    if (!unit.is_called) unit.arena.release();
  });
  for_each_model([&](size_t i) {
    if (flows[i]) models[i]->result = relax::link(std::move(*flows[i]), budget, models[i]->diagnostics);
  });
}

/// Puts messages in order of line. A function that is called twice reports its faults once.
void tidy(ir::Diagnostics& diagnostics) {
  std::ranges::stable_sort(diagnostics, {},
                           [](const ir::Diagnostic& one) { return std::pair(one.location.line, one.location.column); });
  const auto is_repeat = [](const ir::Diagnostic& a, const ir::Diagnostic& b) {
    return a.location.line == b.location.line && a.text == b.text;
  };
  diagnostics.erase(std::unique(diagnostics.begin(), diagnostics.end(), is_repeat), diagnostics.end());
}

}  // namespace

std::vector<ir::Function> parse(std::string_view text, ir::Diagnostics& diagnostics, std::string_view only,
                                bool tir_only) {
  std::string normal;
  ir::Diagnostics found;
  Script script;
  try {
    if (text.size() > kMaxInputBytes) throw too_large(fmt::format("{} MiB", kMaxInputBytes >> 20));
    normal = normalize_text(text);
    script.outline = find_functions(normal, found);
    if (tir_only) std::erase_if(script.outline.functions, std::mem_fn(&FunctionText::is_relax));
    check_size(script.outline);
  } catch (const InputError& error) {
    diagnostics.push_back({ir::Diagnostic::Error, {}, error.what()});
    return {};
  }
  const std::vector<Unit*> units = read_units(script);
  const std::vector<Unit*> entry_points = find_entry_points(script, units);
  const std::vector<std::string> names = separate_names(entry_points);
  const auto chosen = std::ranges::find(names, only);
  const std::vector<Unit*> wanted =
      chosen == names.end() ? without_layers(entry_points) : std::vector{entry_points[chosen - names.begin()]};
  read_functions(script, wanted);
  for (size_t i = 0; i < names.size(); ++i) {
    if (auto& function = entry_points[i]->result) function->name = names[i];
  }
  for (const Unit* unit : units) found.insert(found.end(), unit->diagnostics.begin(), unit->diagnostics.end());
  std::vector<ir::Function> functions;
  for (Unit* unit : wanted) {
    if (unit->result) functions.push_back(std::move(*unit->result));
  }

  tidy(found);
  diagnostics.insert(diagnostics.end(), found.begin(), found.end());
  return functions;
}

}  // namespace tir2cl::frontend
