#pragma once

#include "codegen/target.h"
#include "ir/stmt.h"

namespace tir2cl::codegen {

/// Throws, with the kernel, the request and the limit, if the target cannot run a kernel whose name and arguments
/// are set. Sizes that are symbolic are left to the runtime.
void check_limits(const ir::Kernel& kernel, ir::Location location, const Target& target);

}  // namespace tir2cl::codegen
