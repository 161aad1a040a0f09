#pragma once

#include "driver/check/steps.h"

/// `check` and `diff` for a whole model. The interpreter runs it once at most, unless something differs, so that a
/// model of full size takes seconds.
namespace tir2cl::driver {

/// Whether `--float16` applies to the function.
bool asks_for_float16(const Implementation& implementation, const ir::Function& function);

/// Fills in `result`, and gives its status. It also serves a lone function that `--float16` has narrowed.
CheckResult::Status check_model(const Implementation& implementation, const ir::Function& function,
                                const DevicePtr& device, const CheckOptions& options, const Monitor& monitor,
                                CheckResult& result);

DiffResult diff_models(const std::array<Subject, 2>& sides, const DevicePtr& device, const DiffOptions& options,
                       const Monitor& monitor);

}  // namespace tir2cl::driver
