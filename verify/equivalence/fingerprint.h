#pragma once

#include "verify/equivalence/encoding.h"

namespace tir2cl::verify {

/// Rewrites a function so that it computes fingerprints (see field.h) in place of data. Indices stay as they are.
/// Both sides of a branch on data run, and each store there chooses between its value and what the element held.
///
///     if X[i] < 6:                  c = hash(less, X[i], lift(6))
///         Y[i] = X[i] * 2     =>    Y[i] = choose(c, multiply(X[i], lift(2)), Y[i])
///
/// A tensor that is not concrete becomes one of `uint32`, with an element for each cell.
ir::Function to_fingerprints(const ir::Function& function, const Encoding& encoding);

}  // namespace tir2cl::verify
