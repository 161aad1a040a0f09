#pragma once

#include "codegen/options.h"
#include "ir/stmt.h"

/// The passes that take a function from what TVM printed to what a device can run. pipeline.cpp has their order.
namespace tir2cl::codegen {

/// Turns the thread-bound loops of scheduled TensorIR into kernels that give what running the loops in order would.
/// Afterwards there is no Thread loop and no Reduction.
ir::Function bind_threads(ir::Function function);

/// Gives every access to a buffer one flat index, and every kernel its own allocations of local, shared and constant
/// memory, each of a constant size. Asserts inside kernels are dropped, since a device cannot report them.
ir::Function flatten_memory(ir::Function function);

/// Throws for a store that stands under no condition and is never inside its memory. Needs flat indices.
void refuse_stores_outside(const ir::Function& function);

/// Turns vectorised loops, and loops over a texel's channels, into vector statements where that keeps their meaning.
/// The other vectorised loops become unrolled ones.
ir::Function vectorize(ir::Function function, const Context& context);

/// Leaves only stores of whole texels, and no kernel that both reads and writes one texture.
ir::Function complete_texels(ir::Function function, const Context& context);

/// Has each statement inside a virtual thread loop over it. Afterwards a kernel's allocations come first in it.
ir::Function expand_virtual_threads(ir::Function function, const Context& context);

/// Makes reads that could fall outside their memory give zero, and drops such stores. Warns of those that do.
/// With `only`, it leaves the memory of other scopes alone.
ir::Function guard_bounds(ir::Function function, const Context& context, std::optional<ir::Scope> only = {});

/// Refuses barriers that only part of a group would reach, and inserts those that shared memory needs.
ir::Function insert_barriers(ir::Function function);

/// Turns each AllReduce into a tree of steps in shared memory.
ir::Function lower_all_reduce(ir::Function function);

}  // namespace tir2cl::codegen
