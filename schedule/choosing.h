#pragma once

#include "attention/kernels/tiling.h"
#include "codegen/options.h"
#include "graph/rewrite/layout.h"
#include "schedule/estimator.h"

/// The passes that decide which stages a function has. graph/rewrite/ says what may be done, and these say what pays.
/// Each pass collects its choices over the whole graph, so that the estimator can weigh them together.
namespace tir2cl::schedule {

struct Chooser {
  const codegen::Context& context;
  Estimator& estimator;

  const codegen::Target& target() const { return context.options.target; }
  /// The largest of the assumed sizes.
  const Sizes& sizes() const { return estimator.sizes().back(); }
  double points(const std::vector<graph::Axis>& axes) const {
    double count = 1;
    for (const graph::Axis& axis : axes) count *= static_cast<double>(sizes().evaluate(axis.extent));
    return count;
  }
};

// fusion.cpp

/// Drops concatenations, stacks siblings, and inlines producers.
graph::Graph fuse(graph::Graph graph, const Chooser& chooser);

/// Inlines pools and depthwise convolutions into the reductions that read them, and set-up stages into each other.
graph::Graph fuse_windows(graph::Graph graph, const Chooser& chooser);

// attention.cpp

/// Replaces a product, a softmax and a product by the kernel of attention, where that is quicker.
graph::Graph fuse_attention(graph::Graph graph, const Chooser& chooser);

/// About how many microseconds that kernel takes. The attention's extents must read no memory.
double estimate_attention(const attention::Attention& attention, const attention::Tiling& tiling, const Sizes& sizes,
                          const codegen::Target& target);

// layouts.cpp

/// The layouts that are worth trying on the target, the usual one first. Any other must win beyond doubt, since
/// the lowest of several close estimates is mostly the one that the cost model has got most wrong.
std::vector<graph::Layout> layouts_for(const codegen::Target& target);

/// Lays out the temporaries that have channels.
graph::Graph choose_layouts(graph::Graph graph, const Chooser& chooser);

// algorithms.cpp

/// One way to do the work of a stage.
struct Algorithm {
  graph::Nodes nodes;
  /// What was done to the stage, as a clause that follows its name. It is empty for the stage as it is.
  std::string note;
  /// That of its constants.
  graph::Layout layout = graph::Layout::Given;
};

/// The stage and its forms by Winograd's algorithm, each with its constants in each of `layouts`. There is at least
/// one.
std::vector<Algorithm> algorithms_for(const graph::Stage& stage, const std::vector<graph::Layout>& layouts,
                                      const graph::Dataflow& flow, const Chooser& chooser);

/// Replaces each stage by the quickest of its algorithms.
graph::Graph choose_algorithms(graph::Graph graph, const Chooser& chooser);

// splitting.cpp

/// Splits long reductions with few outputs over work-groups.
graph::Graph split_reductions(graph::Graph graph, const Chooser& chooser);

}  // namespace tir2cl::schedule
