#pragma once

#include "schedule/problem.h"
#include "tune/kernels.h"
#include "verify/equivalence/exact.h"

/// The exact test, as a winner must pass it. Each function gives a reason that follows "since", or nothing for a pass.
namespace tir2cl::tune {

/// Compares a stage's kernel with its plain kernel, with all that they read as free data. So the result holds whatever
/// branch of the host the stage stands in. The test runs on a smaller stage: each long axis keeps at least two whole
/// steps of the schedule's factors, and its tail. The kernel's text differs only in the number of those steps.
std::optional<std::string> doubt_about_schedule(const KernelUnit& unit, const schedule::Schedule& schedule,
                                                const schedule::Sizes& sizes, const codegen::Target& target,
                                                const ir::interpreter::Options& options);

/// Compares two whole functions on the sizes and the integer data of one call.
std::optional<std::string> doubt_about_function(const ir::Function& original, const ir::Function& tuned,
                                                const verify::Call& call, const ir::interpreter::Options& options);

/// Whether the values of some parameter decide the function's indices or loops, so that the exact test needs real ones.
bool is_steered_by_data(const ir::Function& function);

}  // namespace tir2cl::tune
