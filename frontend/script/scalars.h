#pragma once

#include <span>

#include "ir/stmt.h"

namespace tir2cl::frontend {

/// TVM prints a local scalar and a shared one alike, as `x: T.float32`. `scalars` were read as local. This makes
/// shared those that one work-item writes for others to read, and throws where the text could mean either.
void recover_scalar_scopes(ir::Function& function, std::span<const ir::Memory> scalars);

}  // namespace tir2cl::frontend
