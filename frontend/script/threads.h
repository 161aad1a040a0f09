#pragma once

#include "frontend/script/call.h"

/// Kernels, their axes, and loops. All of these throw ProgramError.
namespace tir2cl::frontend {

/// Opens a Kernel for the rest of the scope, unless one is open. Gives the one that is.
KernelDraft& enter_kernel(Context& context);

/// Nothing for a virtual thread.
std::optional<ir::ThreadTag> parse_tag(const std::string& tag, Location location);

/// Runs the rest of the scope under a thread of a kernel, and gives the thread's index.
Expr launch(Context& context, const std::string& tag, const std::string& name, const Expr& extent);

/// The value of a name from `T.env_thread`.
Expr thread_index(Context& context, const std::string& tag, const Node& name);

void emit_barrier(const Call& call);

/// Makes the rest of the scope a loop's body, and gives its variable. In loops.cpp.
Expr open_loop(Context& context, ir::For::Kind kind, std::string name, const Expr& min, const Expr& extent);

}  // namespace tir2cl::frontend
