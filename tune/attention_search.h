#pragma once

#include "tune/task.h"
#include "tune/workers.h"

namespace tir2cl::tune {

/// As `tune_function`, for a function whose only kernel is attention. It gives nothing for any other.
std::optional<Outcome> tune_attention(const Task& task, Workers& workers);

}  // namespace tir2cl::tune
