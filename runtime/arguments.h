#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "runtime/plan/plan.h"
#include "runtime/tensor.h"

// These need only a function's `params`, and no device.
namespace tir2cl::runtime {

/// Checks each argument's dtype and shape, and gives `known` with the scalar arguments and the symbolic sizes that
/// the shapes imply. `args` has one entry per parameter. Throws InputError, which says what was expected.
Bindings bind_arguments(const FunctionPlan& function, std::span<const std::optional<TensorView>> args,
                        Bindings known = {});

/// Everything that one call takes.
struct Arguments {
  /// One per parameter. A scalar is a 0-d tensor.
  std::vector<Tensor> tensors;
  Bindings bindings;
};

/// Binds the arguments in `given`, which has an entry per parameter or is empty, and makes up the others: poison for
/// a parameter that is only written, and seeded random values for the rest. Throws InputError if a size stays unknown.
Arguments complete_arguments(const FunctionPlan& function, std::vector<std::optional<Tensor>> given = {},
                             Bindings sizes = {}, uint64_t seed = 0);

}  // namespace tir2cl::runtime
