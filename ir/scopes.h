#pragma once

#include "ir/expr.h"

namespace tir2cl::ir {

/// Whether the memory belongs to one work-item or one group, and so does not outlive a launch.
inline bool is_on_chip(const Memory& memory) { return memory->scope == Scope::Local || memory->scope == Scope::Shared; }

}  // namespace tir2cl::ir
