#pragma once

#include "frontend/script/call.h"
#include "frontend/script/memories.h"

/// The shapes and strides that buffers are declared with. All of these throw ProgramError.
namespace tir2cl::frontend {

/// The entries of a shape or of strides. A quoted one may introduce variables.
Exprs evaluate_extents(Context& context, Nodes nodes);

/// Gives `buffer` the strides that the call's `layout=` means, and refuses a layout that is more than strides.
void apply_layout(const Call& call, Buffer& buffer);

/// Binds the declared variables among the shape, strides and offset of `formal` to those of `actual`.
void bind_layout(Context& context, const Buffer& formal, const Buffer& actual);

}  // namespace tir2cl::frontend
