#pragma once

#include <optional>

#include "graph/dataflow.h"

namespace tir2cl::graph {

/// A transposed convolution without the products of the zeros that it puts between its inputs. Gives nothing unless the
/// stage sums the products of constant weights and of an image that is zero but for every second, third or fourth
/// place along some window. An infinite weight no longer meets those zeros, and so makes fewer NaNs.
std::optional<Stage> split_into_phases(const Stage& stage, const Dataflow& flow);

}  // namespace tir2cl::graph
