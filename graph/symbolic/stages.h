#pragma once

#include "graph/symbolic/definition.h"
#include "graph/symbolic/translate.h"

/// Between stages and definitions.
namespace tir2cl::graph::symbolic {

/// One definition for each output. Throws Refusal if the place of an output depends on data.
Definitions to_definitions(const Stage& stage, Translator& translator);

/// Stages that together make all of the normalised `definitions` at once, of which no two store to one element.
/// Definitions with the same extents share a stage. Throws Refusal where the rules of a Stage would be broken.
std::vector<Stage> to_stages(const Definitions& definitions, ir::Location location, Translator& translator);

/// Normalises the definitions, and gives their stages, which take the place of `old`.
Nodes rebuild(Definitions definitions, const Stage& old, Translator& translator);

}  // namespace tir2cl::graph::symbolic
