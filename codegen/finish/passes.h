#pragma once

#include "codegen/options.h"
#include "ir/stmt.h"

/// The passes that make a scheduled kernel safe to run and ready to print. pipeline.cpp has their order.
namespace tir2cl::codegen {

/// For a model of Adreno, cuts up the groups of a kernel whose registers are unlikely to allow their size.
/// The kernels must be simplified and unrolled.
ir::Function fit_groups_to_registers(ir::Function function, const Context& context);

/// Makes reads that could fall outside their memory give zero, and drops such stores. Warns of those that do.
/// With `only`, it leaves the memory of other scopes alone.
ir::Function guard_bounds(ir::Function function, const Context& context, std::optional<ir::Scope> only = {});

/// Refuses barriers that only part of a group would reach, and inserts those that shared memory needs.
/// Afterwards every kernel that has shared memory is `hand_threaded`.
ir::Function insert_barriers(ir::Function function);

/// Turns each AllReduce into the sub-group operations that the target has, and a tree in shared memory for the rest.
ir::Function lower_all_reduce(ir::Function function, const Target& target);

/// Ends a loop that has barriers with one, if work-items may part ways after its last. PoCL 3.1 needs that.
ir::Function close_barrier_loops(ir::Function function, const Target& target);

/// Lets a texture's zero border stand in for the conditions around reads of it.
ir::Function use_texture_borders(ir::Function function, const Context& context);

/// Reads a whole aligned vector where a block reads most of its elements one by one. Bounds must be guarded already.
ir::Function merge_loads(ir::Function function, const Context& context);

/// Turns the bit fields of packed weights into `float32` numbers with fewer instructions. Loops must be unrolled.
ir::Function decode_fields(ir::Function function);

/// Keeps an element of a global buffer in a register from its first store to its last. Bounds must be guarded already.
ir::Function promote_accumulators(ir::Function function, const Context& context);

/// Evaluates both sides of an `and` or an `or` that compares registers, as in an argmax, where a branch would cost
/// more.
ir::Function avoid_branches(ir::Function function);

/// Names each read of shared memory that straight-line code repeats. Memory must be flat, and barriers in place.
ir::Function reuse_shared_reads(ir::Function function);

/// Gives textures of different sizes one size of image, where they can then share a block of the arena. Bounds must be
/// guarded already.
ir::Function enlarge_images(ir::Function function);

/// Lets temporaries that are never in use together share their memory, in a function that has no arena.
ir::Function share_temporaries(ir::Function function, const Context& context);

/// Computes each repeated value once, under a name, and as far out of loops as it can go.
/// At level 0 it only splits expressions that are too deep for a driver's parser.
ir::Function eliminate_common_subexpressions(ir::Function function, const Context& context);

}  // namespace tir2cl::codegen
