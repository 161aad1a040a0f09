#include "codegen/lifetimes.h"

#include <algorithm>

#include "codegen/launch.h"
#include "ir/walk.h"

namespace tir2cl::codegen {
namespace {

using namespace ir;

/// Calls `function` on the host's statements, and on those in its branches, with whether they are in one.
void visit_host(const Block& block, const std::function<void(const Stmt&, bool)>& function, bool in_branch = false) {
  for (const Stmt& stmt : block) {
    if (stmt->as<If>() == nullptr) {
      function(stmt, in_branch);
      continue;
    }
    for_each_block(stmt, [&](const Block& inner) { visit_host(inner, function, true); });
  }
}

/// The tensors that the host allocates, in loops too.
void collect_temporaries(const Block& block, std::unordered_set<Memory>& temporaries) {
  for (const Stmt& stmt : block) {
    if (const auto* alloc = stmt->as<Alloc>()) temporaries.insert(alloc->memory);
    if (stmt->as<Kernel>() == nullptr)
      for_each_block(stmt, [&](const Block& inner) { collect_temporaries(inner, temporaries); });
  }
}

/// The constant parameters, and the symbolic sizes that cannot change unless one of those does.
std::unordered_set<Parameter> fixed_parameters(const Function& function) {
  std::unordered_set<Parameter> fixed;
  for (const Parameter& parameter : function.parameters) {
    const auto* memory = std::get_if<Memory>(&parameter);
    if (memory == nullptr || !(*memory)->is_constant) continue;
    fixed.insert(parameter);
    for (const Expr& extent : (*memory)->shape) {
      if (extent->var) fixed.insert(extent->var);
    }
  }
  return fixed;
}

}  // namespace

bool is_model(const Function& function) {
  bool found = false;
  visit_host(function.body, [&](const Stmt& stmt, bool) {
    if (found) return;
    visit({stmt},
          [&](const Stmt& inner) { found |= inner->as<Kernel>() != nullptr && !inner->as<Kernel>()->layer.empty(); });
  });
  return found;
}

bool has_constants(const Function& function) { return !fixed_parameters(function).empty(); }

SetUp find_set_up(const Function& function) {
  SetUp set_up;
  std::unordered_set<Parameter> fixed = fixed_parameters(function);
  if (fixed.empty()) return set_up;
  std::unordered_set<Memory> temporaries;
  collect_temporaries(function.body, temporaries);
  std::unordered_map<Memory, size_t> writers;
  visit_host(function.body, [&](const Stmt& stmt, bool) {
    for (const Memory& memory : written_memories({stmt})) ++writers[memory];
  });
  visit_host(function.body, [&](const Stmt& stmt, bool in_branch) {
    const auto* kernel = stmt->as<Kernel>();
    if (kernel == nullptr) return;
    const std::unordered_set<Memory> written = written_memories(kernel->body);
    // A branch may guard against sizes at which the launch makes no sense.
    const auto varies = [&](const Expr& part) { return part->var && (in_branch || !fixed.contains(part->var)); };
    std::vector<Memory> results;
    for (const Parameter& argument : free_arguments(*kernel, /*with_extents=*/true)) {
      const auto* memory = std::get_if<Memory>(&argument);
      if (memory == nullptr) {
        if (varies(ir::ref(std::get<Var>(argument)))) return;
      } else if (written.contains(*memory)) {
        const auto has_fixed_extent = [&](const Expr& extent) { return !contains(extent, varies); };
        if (!temporaries.contains(*memory) || writers[*memory] > 1 ||
            !std::ranges::all_of((*memory)->shape, has_fixed_extent))
          return;
        results.push_back(*memory);
      } else if (!fixed.contains(argument)) {
        return;
      }
    }
    set_up.launches.insert(stmt);
    set_up.results.insert(results.begin(), results.end());
    fixed.insert(results.begin(), results.end());
  });
  return set_up;
}

std::vector<Lifetime> find_lifetimes(const Function& function, const SetUp& set_up) {
  std::unordered_set<Memory> temporaries;
  collect_temporaries(function.body, temporaries);
  std::vector<Lifetime> lifetimes;
  std::unordered_map<Memory, size_t> positions;
  size_t step = 0;
  visit_host(function.body, [&](const Stmt& stmt, bool) {
    ++step;
    for (const Memory& memory : footprint({stmt}).all) {
      if (!temporaries.contains(memory) || set_up.results.contains(memory)) continue;
      const auto [position, is_new] = positions.try_emplace(memory, lifetimes.size());
      if (is_new) lifetimes.push_back({memory, step});
      lifetimes[position->second].last = step;
    }
  });
  return lifetimes;
}

}  // namespace tir2cl::codegen
