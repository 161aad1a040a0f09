#pragma once

#include "codegen/options.h"
#include "ir/stmt.h"

/// The passes that take a function from what TVM printed to what a device can run. pipeline.cpp has their order.
namespace tir2cl::codegen {

/// Turns each private scalar with one store, which comes before all of its reads, into a let.
ir::Function bind_single_assignments(ir::Function function);

/// Makes arithmetic on symbolic sizes mean what its types say. What is likely to overflow is done unsigned, so that it
/// wraps, and the host refuses sizes at which the rest would overflow. Later passes may then take it to fit.
ir::Function settle_size_overflow(ir::Function function);

/// Starts the function with an assertion for each int64 size, of the bound that the limit on a tensor's size gives it.
ir::Function limit_sizes(ir::Function function);

/// Shrinks each local and shared memory that has the shape of a whole tensor to the tile that a work-item or a group
/// uses at a time, as far as that keeps every value that is read later. Throws if a kernel needs another's.
ir::Function compact_memory(ir::Function function);

/// Turns each Reduction into a condition and plain statements.
ir::Function lower_reductions(ir::Function function);

/// Leaves no Assert inside a kernel. One that the host can test moves there, and a warning names any other that is
/// not proved.
ir::Function lower_assertions(ir::Function function, const Context& context);

/// Gives every access to a buffer one flat index, and every kernel its own allocations of local, shared and constant
/// memory, each of a constant size.
ir::Function flatten_memory(ir::Function function, const Context& context);

/// Throws for a store that stands under no condition and is never inside its memory. Needs flat indices.
void refuse_stores_outside(const ir::Function& function);

/// Turns vectorised loops, and loops over a texel's channels, into vector statements where that keeps their meaning.
/// The other vectorised loops become unrolled ones.
ir::Function vectorize(ir::Function function, const Context& context);

/// Whether `vectorize` will try this statement.
bool is_vector_loop(const ir::Stmt& stmt);

/// Leaves only stores of whole texels, and no kernel that both reads and writes one texture.
ir::Function complete_texels(ir::Function function, const Context& context);

/// Has each statement inside a virtual thread loop over it. Afterwards a kernel's allocations come first in it.
ir::Function expand_virtual_threads(ir::Function function, const Context& context);

}  // namespace tir2cl::codegen
