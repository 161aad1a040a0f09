#pragma once

#include "graph/raise/history.h"
#include "graph/symbolic/definition.h"

namespace tir2cl::graph::symbolic {

/// What a kernel that has ended leaves in a tensor, as normalised definitions of which no two points share an element.
/// Throws Refusal if that cannot be shown.
Definitions final_contents(const ir::Memory& tensor, History& history);

}  // namespace tir2cl::graph::symbolic
