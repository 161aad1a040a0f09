#pragma once

#include "verify/inputs/inputs.h"
#include "verify/roles.h"

namespace tir2cl::verify {

/// Inputs for a function's signature, in which every tensor that it writes starts as poison.
InputMaker inputs_for(const ir::Function& function, const InputOptions& options);

/// Moves the sizes that were made up to values that the function accepts. A few segments get many elements each; an
/// assertion is met; and a size that bounds no loop, launch or branch gets the value that the indices take for granted.
/// A scatter gets enough places for its indices.
void fit_sizes(const ir::Function& function, const Roles& roles, const ir::interpreter::Options& options,
               InputMaker& inputs);

/// A size of 37 may fill only the first tile, and then no two work-groups ever meet. This gives sizes at which each
/// launch and each loop that grows with a size has a second step, as far as that is quick to run; or nothing, if the
/// sizes of `inputs` do that already.
std::optional<ChosenSizes> sizes_past_one_tile(const ir::Function& function, const Roles& roles,
                                               const InputMaker& inputs);

/// Chooses how the integer inputs are drawn, for the sizes at hand: offsets ascend, no divisor is zero, and indices and
/// counts go as far as they can without a fault. Finding that takes a few runs of the interpreter for each.
void fit_integers(const ir::Function& function, const Roles& roles, const ir::interpreter::Options& options,
                  InputMaker& inputs);

}  // namespace tir2cl::verify
