#include "driver/check/request.h"

#include <fmt/core.h>

#include <algorithm>

namespace tir2cl::driver {

void validate(const verify::ReferenceOptions& options) {
  if (!(options.tolerance.rtol.value_or(0) >= 0)) throw UsageError("`rtol` needs a number that is not negative");
  if (!(options.tolerance.atol.value_or(0) >= 0)) throw UsageError("`atol` needs a number that is not negative");
  if (!(options.interpreter.while_seconds > 0))
    throw UsageError("the limit on a `while` needs a positive number of seconds");
}

void validate(const tune::TimingOptions& options) {
  if (!(options.seconds >= 0 && options.warmup_seconds >= 0))
    throw UsageError("a time needs a number of seconds that is not negative");
}

bool has_size(const runtime::FunctionPlan& function, const std::string& name) {
  const auto is_scalar = [&](const runtime::Variable& param) {
    return param.memory == runtime::MemoryKind::Scalar && param.name == name;
  };
  return std::ranges::count(symbolic_sizes(function), name) > 0 || std::ranges::any_of(function.params, is_scalar);
}

void require_sizes(std::span<const runtime::FunctionPlan> functions, const runtime::Bindings& sizes) {
  for (const auto& size : sizes) {
    const auto has_it = [&](const runtime::FunctionPlan& function) { return has_size(function, size.first); };
    if (std::ranges::none_of(functions, has_it))
      throw InputError(fmt::format("no function has a size `{}`", size.first));
  }
}

void aim_at(CompileOptions& options, const runtime::DeviceInfo& device, bool has_chosen_target) {
  const codegen::Target here = codegen::target_of(device);
  options.codegen.target = has_chosen_target ? codegen::keep_within(options.codegen.target, here) : here;
}

}  // namespace tir2cl::driver
