#pragma once

#include <unordered_set>

#include "ir/analysis/simplify.h"
#include "ir/stmt.h"

namespace tir2cl::codegen {

/// The kernel's body, in which a read past the end of one of `memories` gives zero. Once such a memory is shrunk to a
/// tile, its end is no longer known, and the read would find a stale value. `host` has the facts around the kernel.
ir::Block guard_stated_ends(const ir::Kernel& kernel, const ir::Facts& host,
                            const std::unordered_set<ir::Memory>& memories);

}  // namespace tir2cl::codegen
