// Lets a temporary use the memory of an earlier one that is no longer live. Each store here is in a kernel of its own.
//
// Before:
//   first[t] = A[63 - t]
//   ...
//   second[t] = first[63 - t]
//   ...
//   third[t] = second[63 - t]
// After:
//   first[t] = A[63 - t]
//   ...
//   second[t] = first[63 - t]
//   ...
//   first[t] = second[63 - t]

#include <fmt/core.h>

#include <algorithm>

#include "codegen/finish/passes.h"
#include "codegen/lifetimes.h"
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
  std::unordered_set<Memory> outermost;
  for (const Stmt& stmt : function.body) {
    if (const auto* alloc = stmt->as<Alloc>()) outermost.insert(alloc->memory);
  }
  if (outermost.size() < 2) return function;
  std::vector<Lifetime> spaces;
  std::unordered_map<Memory, Memory> shared;
  for (const Lifetime& use : find_lifetimes(function, {})) {
    const Memory& memory = use.memory;
    if (!outermost.contains(memory)) continue;
    const auto free = std::ranges::find_if(
        spaces, [&](const Lifetime& space) { return space.last < use.first && can_hold(space.memory, memory); });
    if (free == spaces.end()) {
      spaces.push_back(use);
      continue;
    }
    context.explain(memory->location, fmt::format("`{}` uses the memory of `{}`", memory->name, free->memory->name));
    free->last = use.last;
    shared[memory] = free->memory;
  }
  std::erase_if(function.body, [&](const Stmt& stmt) {
    return stmt->as<Alloc>() != nullptr && shared.contains(stmt->as<Alloc>()->memory);
  });
  function.body = replace_memories(function.body, shared);
  return function;
}

}  // namespace tir2cl::codegen
