#pragma once

#include "graph/symbolic/context.h"

namespace tir2cl::graph::symbolic {

/// Joins each reduction with those inside it, as a sum of partial sums is one sum, and normalises its axes.
Formula normalize_reductions(const Formula& formula, const Context& context);

}  // namespace tir2cl::graph::symbolic
