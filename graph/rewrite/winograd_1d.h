#pragma once

#include <optional>

#include "graph/dataflow.h"

namespace tir2cl::graph {

/// The axis of an image along which a tile has its six points.
enum class Along : uint8_t { Rows, Columns };

/// A set-up stage that transforms the weights of a convolution into a buffer, and one stage that does all the rest.
/// The convolution must have the form that `winograd` needs, and its results change in the same ways.
std::optional<Nodes> winograd_1d(const Stage& stage, Along along, const Dataflow& flow);

}  // namespace tir2cl::graph
