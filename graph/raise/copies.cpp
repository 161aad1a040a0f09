// Replaces a local or shared copy of a tensor by the tensor itself. TensorIR gives a cached tensor the whole shape of
// its source, and copies elements to the same places. Each element of such a copy is either undefined or equal to the
// source's, so a read may go to the source, whatever the loops were.
//
// Before:
//   for j in range((t * 3 % 10 + 2) // 10 + 1):
//       W_local[t * 3 // 10 + j] = W[t * 3 // 10 + j]
//   B[t] = W_local[(t * 3 + 2) // 10]
// After:
//   for j in range((t * 3 % 10 + 2) // 10 + 1):
//       pass
//   B[t] = W[(t * 3 + 2) // 10]
//
// A kernel can then be raised although its copies follow no pattern that could be inverted, as those of 3-bit weights
// do.

#include "graph/raise/copies.h"

#include "ir/scopes.h"
#include "ir/walk.h"

namespace tir2cl::graph::symbolic {

using namespace ir;

Stmt without_copies(const Stmt& launch) {
  const std::unordered_set<Memory> written = written_memories({launch});
  // Null for a memory that is no plain copy.
  std::unordered_map<Memory, Memory> sources;
  visit({launch}, [&](const Stmt& stmt) {
    const auto* store = stmt->as<Store>();
    for_each_access(stmt, [&](const Access& access) {
      if (!access.is_write) return;
      const Memory& copy = access.memory;
      const Memory source = store != nullptr && store->value->op == Op::Load ? store->value->memory : nullptr;
      const bool is_plain = source && is_on_chip(copy) && source->scope == Scope::Global && !written.contains(source) &&
                            source->type == copy->type && equal(source->shape, copy->shape) &&
                            equal(store->indices, store->value->args);
      Memory& known = sources.try_emplace(copy, source).first->second;
      if (!is_plain || known != source) known = nullptr;
    });
  });
  std::erase_if(sources, [](const auto& entry) { return !entry.second; });
  if (sources.empty()) return launch;
  const Block without_stores = rewrite({launch}, [&](const Stmt& stmt, Block& out) {
    const auto* store = stmt->as<Store>();
    const auto* alloc = stmt->as<Alloc>();
    if (!sources.contains(store != nullptr ? store->memory : alloc != nullptr ? alloc->memory : nullptr))
      out.push_back(stmt);
  });
  return replace_memories(without_stores, sources).at(0);
}

}  // namespace tir2cl::graph::symbolic
