#pragma once

#include "graph/symbolic/translate.h"

namespace tir2cl::graph::symbolic {

/// The stages that do what `launch`, a Kernel, does. Throws Refusal if there are none, or none can be proved right.
std::vector<Stage> raise_kernel(const ir::Stmt& launch, const Host& host);

}  // namespace tir2cl::graph::symbolic
