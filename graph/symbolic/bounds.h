#pragma once

#include "graph/symbolic/context.h"

namespace tir2cl::graph::symbolic {

/// The value of each digit, the most significant first, where the digits spell `number`.
std::vector<int64_t> digit_values(const Atoms& digits, size_t number);
Substitution digit_substitution(const Atoms& digits, size_t number);

/// Bounds on parts of the indices in `body`, which together are `conditions[i]` wherever `digits` spell `i` and
/// `context` holds. A null condition may be anything. Gives null if there are no such bounds.
Formula fit_bounds(const Formulas& conditions, const Atoms& digits, const Formulas& body, const Context& context);

}  // namespace tir2cl::graph::symbolic
