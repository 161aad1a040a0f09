#pragma once

#include <optional>

#include "graph/graph.h"

namespace tir2cl::graph {

/// The most terms that `unroll_reductions` writes out, which is a window of 5 by 5.
inline constexpr int64_t kMaxUnrolledTerms = 25;

/// The stage with its one reduction written out term by term. Gives nothing unless that reduction has a fixed and small
/// number of terms, which it combines by one operator.
std::optional<Stage> unroll_reductions(Stage stage);

}  // namespace tir2cl::graph
