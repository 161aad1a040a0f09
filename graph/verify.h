#pragma once

#include "graph/graph.h"

namespace tir2cl::graph {

/// Checks types, scopes and the other rules of graph.h that can be read off the text. That no two points write one
/// element is not among those: raising proves it, and rewrites keep it. Throws ProgramError at the first fault.
void verify(const Graph& graph);

}  // namespace tir2cl::graph
