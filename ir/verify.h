#pragma once

#include "ir/stmt.h"

namespace tir2cl::ir {

/// Checks types, scopes and the other rules that expr.h and stmt.h state. Throws ProgramError at the first fault.
void verify(const Function& function);

}  // namespace tir2cl::ir
