#pragma once

#include "graph/symbolic/definition.h"
#include "graph/symbolic/translate.h"

namespace tir2cl::graph::symbolic {

/// The stage whose outputs are `definitions`, which all have the same counters. Its axes are named by their roles, and
/// a buffer gets one index for each of its axes where that takes no new division.
/// Throws Refusal for an Unknown value, and for a reduction that depends on the axes of another.
Stage write_stage(const Definitions& definitions, Translator& translator);

}  // namespace tir2cl::graph::symbolic
