#pragma once

#include "graph/dataflow.h"

namespace tir2cl::graph {

/// If the leaf is a stage that only joins whole temporaries along one axis of another temporary, the edit by which
/// their producers write straight into that other one, and the stage goes.
std::optional<Edit> concatenate_in_place(const Dataflow& flow, size_t leaf);

}  // namespace tir2cl::graph
