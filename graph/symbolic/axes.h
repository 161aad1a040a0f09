#pragma once

#include "graph/symbolic/context.h"

namespace tir2cl::graph::symbolic {

/// Formulas that are evaluated at every point of `counters` at which `guard` holds.
struct Nest {
  Atoms counters;
  Formula guard;
  Formulas body;
  /// Formulas that follow each change of counters, but have no say in it.
  Formulas passengers;
};

/// Renumbers the points of a nest, one to one, so that it has few counters, few quotients, and as little of its guard
/// as can be. `context` holds outside the nest.
Nest normalize_axes(Nest nest, const Context& context);

}  // namespace tir2cl::graph::symbolic
