#pragma once

#include <unordered_set>

#include "codegen/options.h"
#include "ir/stmt.h"

namespace tir2cl::codegen {

/// The loops of a kernel that are worth writing out, all of constant extent.
/// From level 2, any loop as short as a filter's is: its guards fold, and its reads overlap.
std::unordered_set<const ir::For*> loops_to_unroll(const ir::Kernel& kernel, const Options& options);

}  // namespace tir2cl::codegen
