#pragma once

#include <unordered_set>

#include "ir/stmt.h"

namespace tir2cl::codegen {

/// The loops of a kernel's body that are worth writing out, all of constant extent.
/// With `windows`, any loop as short as a filter's is: its guards fold, and its reads overlap.
std::unordered_set<const ir::For*> loops_to_unroll(const ir::Block& body, bool windows);

}  // namespace tir2cl::codegen
