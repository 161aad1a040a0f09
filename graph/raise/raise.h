#pragma once

#include <functional>

#include "graph/graph.h"

namespace tir2cl::graph {

struct RaiseOptions {
  /// Called now and then. It may throw, which ends the work.
  std::function<void()> poll;
};

/// Says what a function computes, apart from how. `parsed` is as the front end gives it, or after any of the passes
/// before `codegen::finish`. Needs a `parallel_for` stack.
///
/// Every step is proved, so the graph is the same formula as the function, up to the order of each reduction. A kernel
/// that has a race, or whose meaning cannot be established, stays as it is, in an Opaque that says why.
Graph raise(const ir::Function& parsed, const RaiseOptions& options = {});

/// Whether the function was unscheduled TensorIR, whose kernels are the front end's and are only meant to be right.
bool is_unscheduled(const ir::Function& parsed);

}  // namespace tir2cl::graph
