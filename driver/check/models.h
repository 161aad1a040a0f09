#pragma once

#include "driver/check/check.h"
#include "driver/check/diff.h"

/// `check` and `diff` for a whole model. The interpreter runs it once at most, unless something differs, so that a
/// model of full size takes seconds.
namespace tir2cl::driver {

/// Whether `--float16` applies to the function.
bool asks_for_float16(const Implementation& implementation, const ir::Function& function);

/// Fills in `result`, and gives its status. It also serves a lone function that `--float16` has narrowed.
CheckResult::Status check_model(const Implementation& implementation, const ir::Function& function,
                                const DevicePtr& device, const CheckOptions& options, const Monitor& monitor,
                                CheckResult& result);

/// One side of a `diff`.
struct Subject {
  const Implementation& implementation;
  std::string name;

  const ir::Function* tir() const { return implementation.find(name); }
};

DiffResult diff_models(const std::array<Subject, 2>& sides, const DevicePtr& device, const DiffOptions& options,
                       const Monitor& monitor);

/// Throws InputError unless two functions can take the same arguments.
void require_same_params(const runtime::FunctionPlan& old_plan, const runtime::FunctionPlan& new_plan,
                         const runtime::Bindings& sizes);

/// `actual`, in which each tensor that `expect` has replaces its counterpart. Throws InputError if one does not fit.
verify::Tensors with_expected(const runtime::FunctionPlan& signature,
                              const std::vector<std::optional<runtime::Tensor>>& expect, verify::Tensors actual);

}  // namespace tir2cl::driver
