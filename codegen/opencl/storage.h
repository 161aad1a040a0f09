#pragma once

#include "ir/stmt.h"

namespace tir2cl::codegen {

/// Has all accesses to each buffer use one element type that is not bool, since C forbids reading through another.
ir::Block unify_storage(const ir::Block& body);

/// Splits each gather and scatter into scalar accesses, and so the vectors of a private array that cannot be declared
/// as an array of them.
ir::Block split_gathers(const ir::Block& body);

}  // namespace tir2cl::codegen
