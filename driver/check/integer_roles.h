#pragma once

#include <vector>

#include "ir/stmt.h"

namespace tir2cl::driver {

/// What the values of a parameter can end up deciding.
struct IntegerRoles {
  bool is_index = false;
  bool is_divisor = false;
  /// How often a loop runs, or how large a launch or an allocation is.
  bool is_count = false;
};

/// Follows each integer parameter's values through variables and memory. Gives an entry per parameter.
std::vector<IntegerRoles> integer_roles(const ir::Function& function);

}  // namespace tir2cl::driver
