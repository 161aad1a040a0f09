#pragma once

#include "schedule/nest.h"

namespace tir2cl::schedule {

/// The kernel that computes a stage by a schedule, with vectorised and unrolled loops as a person would write them.
/// `nest` is what `apply` gave for the schedule.
ir::Stmt lower(const Workload& workload, const Schedule& schedule, const Nest& nest);

}  // namespace tir2cl::schedule
