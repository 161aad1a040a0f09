#pragma once

#include "ir/stmt.h"

namespace tir2cl::codegen {

/// The largest group that an Adreno is likely to allow for a kernel that is simplified and unrolled.
int64_t adreno_group_limit(const ir::Kernel& kernel);

}  // namespace tir2cl::codegen
