#pragma once

#include <random>

#include "schedule/workload.h"

namespace tir2cl::schedule {

using Random = std::mt19937_64;

/// The schedules that searches move among. Their actions come in one order: the factors inside a work-item's window,
/// the fusions, the work-items, the factors outside those, the order of the remainders, and the caches.
/// What these functions give need not be valid; `apply` decides that.

/// One work-item for each output or texel, in groups of about `items`.
/// With `pairs_terms`, which needs a `paired_axis`, the first reduction takes its terms two at a time.
Schedule plain_schedule(const Workload& workload, int64_t items, bool pairs_terms = false);

/// The axis along which the first reduction can work on pairs of neighbouring halves, if it has one.
std::optional<size_t> paired_axis(const Workload& workload);

/// A schedule that differs from `schedule` in one choice, or in a few.
Schedule neighbour(const Workload& workload, const Schedule& schedule, Random& random);

}  // namespace tir2cl::schedule
