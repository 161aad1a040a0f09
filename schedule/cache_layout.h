#pragma once

#include "schedule/nest.h"

namespace tir2cl::schedule {

/// Fills in where a cached operand lies in shared memory, and how it is fetched. False if it has over `most` elements.
bool lay_out(Cache& cache, const Operand& operand, const Nest& nest, int64_t most);

}  // namespace tir2cl::schedule
