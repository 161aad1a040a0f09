#pragma once

#include <string_view>

#include "ir/stmt.h"

namespace tir2cl::ir {

/// The name of the first axis of each kernel that the front end makes of unscheduled TensorIR. Such a kernel is only
/// meant to be right, and is to be scheduled at every level. Since the mark is a name, printed text keeps it.
inline constexpr std::string_view kUnscheduledAxis = "tir2cl_unscheduled";

inline bool is_unscheduled(const Kernel& kernel) {
  return !kernel.axes.empty() && kernel.axes[0].var->name == kUnscheduledAxis;
}

}  // namespace tir2cl::ir
