#pragma once

#include <span>

#include "driver/compile.h"
#include "tune/timing.h"
#include "verify/comparison/reference.h"

// The rules for a request, which hold for the command line and for Python alike.
namespace tir2cl::driver {

/// These throw UsageError for a number that is out of range.
void validate(const verify::ReferenceOptions& options);
void validate(const tune::TimingOptions& options);

/// Whether `name` is a symbolic size of the function, or a scalar parameter, which can be given as one.
bool has_size(const runtime::FunctionPlan& function, const std::string& name);

/// Throws InputError for a size that none of the functions has.
void require_sizes(std::span<const runtime::FunctionPlan> functions, const runtime::Bindings& sizes);

/// Makes the kernels for `device`; or, if the user chose a target, for that target within the limits of both.
void aim_at(CompileOptions& options, const runtime::DeviceInfo& device, bool has_chosen_target);

}  // namespace tir2cl::driver
