#pragma once

#include <optional>

#include "graph/dataflow.h"

namespace tir2cl::graph {

/// The buffers and textures that the function allocates, in order.
std::vector<ir::Memory> temporaries(const Graph& graph);

/// The graph in which the stages that read `temporary` compute its elements themselves, and are normalised again.
/// The allocation goes, and so does the producer, unless it has other outputs.
///
/// Gives nothing unless one stage writes the temporary, only later stages of the same branch read it, and what the
/// producer reads stays unchanged until then. A producer with reductions can go only into reads that do not move with
/// the reader's own reduction axes, unless the two reductions join into one.
std::optional<Graph> inline_producer(const Graph& graph, const ir::Memory& temporary);

/// The same as an edit. With `unrolls`, the producer's reductions are first written out, so that it can go anywhere.
std::optional<Edit> inline_producer(const Dataflow& flow, const ir::Memory& temporary, bool unrolls = false);

}  // namespace tir2cl::graph
