#pragma once

#include "graph/graph.h"

namespace tir2cl::graph::symbolic {

/// If a reducer combines each of its values on its own, by an associative and commutative operator, those operators.
/// Otherwise none.
std::vector<ir::Op> separate_operators(const Reducer& reducer);

/// Joins the reductions of a stage that can be computed in one pass over the same data.
Stage join_siblings(Stage stage);

}  // namespace tir2cl::graph::symbolic
