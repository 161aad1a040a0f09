#pragma once

#include <vector>

#include "ir/stmt.h"
#include "verify/inputs/inputs.h"

namespace tir2cl::verify {

/// Roughly what one run takes. Both figures can grow much faster than the parameters do, as in attention.
struct Cost {
  /// Of the parameters and the temporaries.
  double elements = 0;
  /// Statements that run, or for kernels their arithmetic.
  double steps = 0;
  /// Of each loop and each axis of a launch, in the order of the text.
  std::vector<double> extents;

  /// A number that is about proportional to the time.
  double effort() const { return elements + steps / 8; }
};

/// With the sizes of `inputs`. A loop whose length depends on data counts as one step.
Cost cost_of(const ir::Function& function, const InputMaker& inputs);

/// The same for kernels without TIR, whose plan is the signature of `inputs`. Throws InputError if it refuses the
/// sizes.
Cost cost_of_plan(const InputMaker& inputs);

}  // namespace tir2cl::verify
