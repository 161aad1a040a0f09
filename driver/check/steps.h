#pragma once

#include <array>
#include <functional>
#include <span>

#include "driver/check/check.h"
#include "driver/check/diff.h"

/// The steps that `check` and `diff` take in the same way for a lone function and for a whole model.
namespace tir2cl::driver {

/// One side of a `diff`.
struct Subject {
  const Implementation& implementation;
  std::string name;

  const ir::Function* tir() const { return implementation.find(name); }
};

/// Throws UsageError if `implementation` has kernels and `device` is the interpreter.
void require_runnable(const Implementation& implementation, const DevicePtr& device);

/// `options` with what the subject's argument file adds, and with the monitor's way to cancel.
verify::ReferenceOptions options_for(const Subject& subject, verify::ReferenceOptions options, const Monitor& monitor);

/// Has `judge` compare each tensor of `expect` with its counterpart in `actual`. Throws InputError if one does not fit.
verify::Comparisons compare_with_expected(
    const runtime::FunctionPlan& signature, const std::vector<std::optional<runtime::Tensor>>& expect,
    const verify::Tensors& actual, const std::function<verify::Comparisons(const verify::Tensors& expected)>& judge);

/// Whether nothing that has been compared so far differs.
bool has_agreed(const CheckResult& result);

/// Adds both sides' argument files to `options`, the old side's first, and gives each side's options for the
/// interpreter. A race that one side waives is waived on the same statement of the other, wherever that has moved.
std::array<ir::interpreter::Options, 2> apply_argument_files(const std::array<Subject, 2>& sides,
                                                             verify::ReferenceOptions& options, const Monitor& monitor);

/// Throws InputError unless two functions can take the same arguments.
void require_same_params(const runtime::FunctionPlan& old_plan, const runtime::FunctionPlan& new_plan,
                         const runtime::Bindings& sizes);

/// Adds the comparisons to `result`, and makes its verdict at least as bad as they are.
void note_comparisons(const verify::Comparisons& comparisons, DiffResult& result);

/// Times the two sides' kernels, which hold their arguments already, and notes the speeds in `result`.
void race_sides(const std::array<Subject, 2>& sides, std::span<runtime::Function> kernels,
                const tune::TimingOptions& timing, const Monitor& monitor, DiffResult& result);

}  // namespace tir2cl::driver
