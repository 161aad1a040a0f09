#pragma once

#include <functional>

#include "graph/graph.h"

namespace tir2cl::tune {

/// One kernel of a graph, cut out so that it can be built, run and proved without the others.
struct KernelUnit {
  /// The kernel is one of these, and the other is null. They point into the graph.
  const graph::Stage* stage = nullptr;
  const graph::Opaque* opaque = nullptr;
  /// A function whose parameters are the kernel's tensors and the scalars, and whose body binds the host's variables.
  ir::Function shell;
  /// The kernel runs only once, on constants, so its time does not count.
  bool is_set_up = false;

  ir::Location location() const { return stage != nullptr ? stage->location : opaque->stmt->location; }
  std::string layer() const { return stage != nullptr ? stage->layer : opaque->stmt->as<ir::Kernel>()->layer; }

  /// The stage's plain kernel, or the kernel as it is.
  ir::Stmt baseline() const;

  /// The shell with `kernel` at its end.
  ir::Function around(ir::Stmt kernel) const;

  /// A hash of what the kernel computes, whatever its names are.
  std::string key() const;
};

/// A stage on its own. `host` has the scalars that it uses, and a body that binds its other free variables.
KernelUnit unit_of(const graph::Stage& stage, ir::Function host);

/// The stages, and the other kernels that stand in no loop of the host, in order.
std::vector<KernelUnit> kernels_of(const graph::Graph& graph);

/// The graph's function, with `kernel(i)` in the place of each of `kernels_of(graph)`.
ir::Function assemble(graph::Graph graph, const std::function<ir::Stmt(size_t)>& kernel);

}  // namespace tir2cl::tune
