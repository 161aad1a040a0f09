#pragma once

#include "driver/check/check.h"

namespace tir2cl::driver {

/// Repeats a trial that failed, one kernel at a time on both sides. Gives nothing if it does not fail again, or if
/// the compiler has changed the kernels beyond recognition.
std::optional<Culprit> find_culprit(const ir::Function& function, const verify::Reference& reference,
                                    const verify::Trial& trial, runtime::Function& device,
                                    const verify::ReferenceOptions& options);

}  // namespace tir2cl::driver
