#pragma once

#include <vector>

#include "ir/stmt.h"

namespace tir2cl::ir {

/// Marks the parameters at these positions as `is_constant`. Throws ProgramError for a scalar, and for a tensor that
/// the function writes.
Function with_constants(Function function, const std::vector<size_t>& positions);

}  // namespace tir2cl::ir
