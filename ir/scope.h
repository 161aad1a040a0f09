#pragma once

#include "ir/expr.h"

namespace tir2cl::ir {

/// Another memory like this one, in another scope.
inline Memory with_scope(const Memory& memory, Scope scope) {
  MemoryNode node = *memory;
  node.scope = scope;
  return std::make_shared<MemoryNode>(std::move(node));
}

}  // namespace tir2cl::ir
