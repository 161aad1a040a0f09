#pragma once

#include "verify/inputs/inputs.h"
#include "verify/roles.h"

namespace tir2cl::verify {

/// Inputs for a function's signature, in which every tensor that it writes starts as poison.
InputMaker inputs_for(const ir::Function& function, const InputOptions& options);

/// Moves the sizes that were made up to values that the function accepts. A few segments get many elements each; an
/// assertion is met; and a size that bounds no loop, launch or branch gets the value that the indices take for granted.
void fit_sizes(const ir::Function& function, const Roles& roles, const ir::interpreter::Options& options,
               InputMaker& inputs);

/// Chooses how the integer inputs are drawn, for the sizes at hand: offsets ascend, no divisor is zero, and indices and
/// counts go as far as they can without a fault. Finding that takes a few runs of the interpreter for each.
void fit_integers(const ir::Function& function, const Roles& roles, const ir::interpreter::Options& options,
                  InputMaker& inputs);

}  // namespace tir2cl::verify
