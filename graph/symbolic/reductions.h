#pragma once

#include "graph/symbolic/context.h"

namespace tir2cl::graph::symbolic {

/// The results of reducing `terms` over the points of `counters` at which `condition` holds. A value that the reducer
/// combines on its own is a reduction of its own.
Formulas reduction_results(const std::shared_ptr<const Reducer>& reducer, const Atoms& counters,
                           const Formula& condition, const Formulas& terms);

/// `formula` as a reduction, if it is a tree of one operator whose leaves are constants and copies of one term, as the
/// result of an all-reduce is once TVM has expanded it. Otherwise `formula` itself.
Formula roll_tree(const Formula& formula);

/// Joins each reduction with those inside it, or beside it, as a sum of partial sums is one sum, and normalises its
/// axes.
Formula normalize_reductions(const Formula& formula, const Context& context);

}  // namespace tir2cl::graph::symbolic
