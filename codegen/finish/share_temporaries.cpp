// Lets a temporary use the memory of an earlier one that is no longer live:
//
//   kernel: first = f(A)              kernel: first = f(A)
//   kernel: second = g(first)   =>    kernel: second = g(first)
//   kernel: third = h(second)         kernel: first = h(second)

#include <fmt/core.h>

#include <algorithm>

#include "codegen/finish/passes.h"
#include "ir/build.h"
#include "ir/walk.h"

namespace tir2cl::codegen {
namespace {

using namespace ir;

/// Images must match, since reads rely on their borders. A buffer only has to be large enough.
bool can_hold(const Memory& space, const Memory& wanted) {
  if (space->scope != wanted->scope || space->type != wanted->type) return false;
  if (space->scope == Scope::Texture) {
    const Image& a = space->image;
    const Image& b = wanted->image;
    return equal({a.width, a.height, a.layers}, {b.width, b.height, b.layers}) && a.lanes == b.lanes &&
           a.is_array == b.is_array;
  }
  return is_constant(at_least(element_count(space), element_count(wanted)), 1);
}

}  // namespace

Function share_temporaries(Function function, const Context& context) {
  // Lifetimes are counted in the function's outermost statements, so that a loop keeps all that it uses.
  std::unordered_map<Memory, size_t> last_use;
  for (const Stmt& stmt : function.body) {
    if (const auto* alloc = stmt->as<Alloc>()) last_use[alloc->memory] = 0;
  }
  if (last_use.size() < 2) return function;
  std::vector<std::pair<Memory, size_t>> first_uses;
  std::unordered_set<Memory> seen;
  for (size_t step = 0; step < function.body.size(); ++step) {
    for (const Memory& memory : footprint({function.body[step]}).all) {
      if (!last_use.contains(memory)) continue;
      if (seen.insert(memory).second) first_uses.emplace_back(memory, step);
      last_use[memory] = step;
    }
  }
  std::vector<Memory> spaces;
  std::unordered_map<Memory, Memory> shared;
  for (const auto& use : first_uses) {
    const Memory& memory = use.first;
    const auto free = std::ranges::find_if(
        spaces, [&](const Memory& space) { return last_use[space] < use.second && can_hold(space, memory); });
    if (free == spaces.end()) {
      spaces.push_back(memory);
      continue;
    }
    context.explain(memory->location, fmt::format("`{}` uses the memory of `{}`", memory->name, (*free)->name));
    last_use[*free] = last_use[memory];
    shared[memory] = *free;
  }
  std::erase_if(function.body, [&](const Stmt& stmt) {
    return stmt->as<Alloc>() != nullptr && shared.contains(stmt->as<Alloc>()->memory);
  });
  function.body = replace_memories(function.body, shared);
  return function;
}

}  // namespace tir2cl::codegen
