#pragma once

#include "ir/stmt.h"

namespace tir2cl::graph::symbolic {

/// The launch without its plain copies of tensors in local or shared memory. Gives `launch` itself if it has none.
ir::Stmt without_copies(const ir::Stmt& launch);

}  // namespace tir2cl::graph::symbolic
