#pragma once

#include "codegen/options.h"
#include "ir/stmt.h"

/// The passes that make kernels faster or easier to read. pipeline.cpp has their order.
namespace tir2cl::codegen {

/// Simplifies every kernel by what ranges show, narrows its counters to 32 bits, and drops what is dead.
/// With `unroll`, it also writes out the unrolled loops, and small ones that index registers, up to a size limit.
ir::Function simplify_kernels(ir::Function function, const Context& context, bool unroll);

/// Computes the values of element-wise kernels where their readers need them, if that is cheaper than a launch.
/// The kernels must be simplified.
ir::Function fuse_producers(ir::Function function, const Context& context);

/// Joins neighbouring launches that came from one place in the text, and are short and independent of each other.
ir::Function join_launches(ir::Function function);

/// Takes barriers, all-reduces and small shared memories out of the kernels whose groups have one work-item.
ir::Function free_lone_items(ir::Function function);

/// Forms new work-groups for kernels whose groups exceed the target's limits, and as far as the level allows for
/// those that would run faster.
ir::Function regroup(ir::Function function, const Context& context);

}  // namespace tir2cl::codegen
