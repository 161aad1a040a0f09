#pragma once

#include "frontend/script/context.h"

namespace tir2cl::frontend {

/// Reads a function, with all that it calls. Gives nothing if it reported an error.
std::optional<ir::Function> read_entry_point(const Script& script, const Unit& unit, ir::Diagnostics& diagnostics);

/// Emits the body of `callee`, with its parameters bound to `arguments`, and gives what it returns. Throws
/// ProgramError.
Value inline_call(Context& context, const Unit& callee, const Node& call, Nodes arguments);

/// Whether a Return would leave the block other than by ending a work-item of a kernel in it.
bool returns_early(const ir::Block& body);

}  // namespace tir2cl::frontend
