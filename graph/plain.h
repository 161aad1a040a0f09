#pragma once

#include "graph/graph.h"

namespace tir2cl::graph {

/// The obvious kernel for a stage, which defines the stage's meaning for the interpreter and the exact test. It has
/// one work-item for each point, or for each texel that the stage writes, and its reductions are serial loops.
ir::Stmt plain_kernel(const Stage& stage);

/// The function in which every stage is its plain kernel.
ir::Function plain_function(const Graph& graph);

}  // namespace tir2cl::graph
