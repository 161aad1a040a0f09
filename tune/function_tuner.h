#pragma once

#include "tune/task.h"
#include "tune/workers.h"

namespace tir2cl::tune {

/// Searches the schedules of each kernel of a function on a device, and puts the fastest together. The result is given
/// only if it passes the exact test, computes the right values, and beats the plain compile.
/// Throws Undefined, InputError if the plain compile is wrong, and Cancelled if it was stopped before any result.
Outcome tune_function(const Task& task, Workers& workers);

}  // namespace tir2cl::tune
