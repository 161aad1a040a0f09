#pragma once

#include "graph/rewrite/layout.h"

namespace tir2cl::graph {

/// Set-up stages that compute each constant part of the stage's terms, and then the stage that reads their results.
/// A part becomes a matrix with a row for each step of its reduction, whose columns are the channels of `layout`.
/// Gives nothing if the stage has no such part, if the layout does not suit one, or if it would change nothing.
///
/// `also_constant` is a tensor that the graph does not have yet, or null.
std::optional<Nodes> pack_constants(const Stage& stage, Layout layout, const std::array<int64_t, 3>& max_image,
                                    const Dataflow& flow, const ir::Memory& also_constant = nullptr);

}  // namespace tir2cl::graph
