#pragma once

#include "graph/symbolic/context.h"

namespace tir2cl::graph::symbolic {

/// Formulas that matter only where `guard` holds.
struct Guarded {
  Formula guard;
  Formulas parts;
};

/// Stands for copies of some formulas: copy `i` is what results when `digits` spell `i`.
struct Rolled {
  /// New counters, the most significant first.
  Atoms digits;
  Guarded body;
};

/// Undoes unrolling. Gives nothing unless the copies differ only in indices and bounds that are affine in the digits.
std::optional<Rolled> reroll(const std::vector<Guarded>& copies);

}  // namespace tir2cl::graph::symbolic
