#pragma once

#include <functional>

#include "ir/stmt.h"

namespace tir2cl::verify {

/// Rewrites a function to compute the same formula in `float64`, which shows how much of a result is rounding.
///
///     total[0] = total[0] + A[i] * T.float16(3)   =>   total[0] = total[0] + T.float64(A[i]) * T.float64(3)
///
/// The float memories that the function writes become `float64`, parameters too. Inputs keep their types, and so do
/// memories that are viewed in several types or updated atomically. `map_constant`, if set, gives each float
/// constant's new value. A test for equality is made in its own type, with its own constant.
ir::Function to_float64(const ir::Function& function,
                        const std::function<double(const ir::ExprNode&)>& map_constant = nullptr);

}  // namespace tir2cl::verify
