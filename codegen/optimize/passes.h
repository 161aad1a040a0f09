#pragma once

#include "codegen/options.h"
#include "ir/stmt.h"

/// The passes that make kernels faster or easier to read. pipeline.cpp has their order.
namespace tir2cl::codegen {

/// Simplifies every kernel by what ranges show, narrows its counters to 32 bits, and drops what is dead.
/// With `unroll`, it also writes out the unrolled loops, and small ones that index registers, up to a size limit.
ir::Function simplify_kernels(ir::Function function, const Context& context, bool unroll);

/// Computes the values of element-wise kernels where their readers need them, if that is cheaper than a launch
/// or `always` is set. The kernels must be simplified.
ir::Function fuse_producers(ir::Function function, const Context& context, bool always = false);

/// Forms new work-groups for kernels whose groups exceed the target's limits, and as far as the level allows for
/// those that would run faster.
ir::Function regroup(ir::Function function, const Context& context);

/// Lets a texture's zero border stand in for the conditions around reads of it.
ir::Function use_texture_borders(ir::Function function, const Context& context);

/// Reads a whole aligned vector where a block reads most of its elements one by one. Bounds must be guarded already.
ir::Function merge_loads(ir::Function function, const Context& context);

/// Evaluates both sides of an `and` or an `or` that compares registers, as in an argmax, where a branch would cost
/// more.
ir::Function avoid_branches(ir::Function function);

/// Lets temporaries that are never in use together share their memory.
ir::Function share_temporaries(ir::Function function, const Context& context);

/// Computes each repeated value once, under a name, and as far out of loops as it can go.
/// At level 0 it only splits expressions that are too deep for a driver's parser.
ir::Function name_values(ir::Function function, const Context& context);

}  // namespace tir2cl::codegen
