#pragma once

#include <vector>

#include "verify/inputs/hints.h"
#include "verify/inputs/inputs.h"

namespace tir2cl::verify {

/// No size that is made up takes the memories of a function past this.
inline constexpr double kMostElements = 1 << 26;

/// Other values for the sizes that `inputs` made up, the likeliest to show a difference first: in the reverse order,
/// around the edit's constants, all 1, on both sides of each tile's edge, and large. None makes the tensors huge.
std::vector<ChosenSizes> other_sizes(const InputMaker& inputs, const Hints& hints);

/// `inputs`, with these sizes.
InputMaker resized(InputMaker inputs, const ChosenSizes& sizes);

/// Of all parameters together.
double count_elements(const InputMaker& inputs);

}  // namespace tir2cl::verify
