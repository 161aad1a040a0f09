#pragma once

#include <string>

#include "graph/graph.h"

namespace tir2cl::graph {

/// A text form for people, in which expressions are TVMScript and distinct things have distinct names:
///
///     stage C(m: 64, n: 32):
///       total = sum(k: 128) of A[m, k] * B[k, n]
///       C[m, n] = T.max(total, T.float32(0.0))
std::string to_string(const Stage& stage);
std::string to_string(const Graph& graph);

/// A text that is the same for stages that differ only in names and locations. It states each tensor's type, scope
/// and shape, so stages with the same text can share a schedule.
std::string canonical_text(const Stage& stage);

}  // namespace tir2cl::graph
