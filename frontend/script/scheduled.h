#pragma once

#include "frontend/script/context.h"

/// Scheduled TensorIR means what its lowered form means. A `T.thread_binding` loop is read as a `T.launch_thread`, and
/// these functions supply the rest of what the loops and blocks imply.
namespace tir2cl::frontend {

/// Puts a barrier between two `threadIdx` loops where one may use global memory that the other writes.
/// `body` is that of `draft`, and still has the condition that each launch puts around its statements.
ir::Block order_thread_loops(const ir::Block& body, const KernelDraft& draft);

/// The kernel's body, with an AllReduce for each Reduction over `threadIdx` axes. Throws ProgramError for a Reduction
/// over work-items that no AllReduce can stand for. In cross_thread_reductions.cpp.
ir::Block reduce_across_threads(const ir::Kernel& kernel);

/// Moves the allocation of a local memory into the loop over virtual threads that holds all of its uses, so that each
/// virtual thread has a copy. Only the loops whose variables are in `loops` count.
ir::Block sink_into_virtual_threads(const ir::Block& block, const std::unordered_set<ir::Var>& loops);

}  // namespace tir2cl::frontend
