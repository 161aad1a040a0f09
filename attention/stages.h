#pragma once

#include "attention/form.h"
#include "graph/dataflow.h"

namespace tir2cl::attention {

/// Stages that are one attention.
struct Found {
  Attention attention;
  /// Removes them and their temporaries. The attention belongs at `leaf`, the place of the last.
  graph::Edit removal;
  size_t leaf = 0;
};

/// Each product whose only reader is a softmax, whose only reader is another product. No two share a stage.
std::vector<Found> find_in_stages(const graph::Graph& graph);

}  // namespace tir2cl::attention
