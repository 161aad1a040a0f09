#pragma once

#include "ir/stmt.h"

namespace tir2cl::frontend {

/// Turns the body of a function of unscheduled TensorIR, which means its statements in order, into host code and
/// kernels with that meaning. Each outermost loop nest is one kernel, for which `ir::is_unscheduled` holds.
ir::Block launch_unscheduled(const ir::Function& function, const ir::Block& body);

}  // namespace tir2cl::frontend
