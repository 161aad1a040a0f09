#pragma once

#include "codegen/tune/schedule.h"
#include "codegen/tune/space.h"

namespace tir2cl::codegen {

/// Every schedule of an arrangement.
std::shared_ptr<const Space> rescheduling(Arrangement work, const Target& target, ir::Location location);

/// The kernel's own work-items, in other groups and several at a time. It must pass `can_regroup`.
std::shared_ptr<const Space> regrouping(ir::Kernel kernel, const Target& target);

}  // namespace tir2cl::codegen
