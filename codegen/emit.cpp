// Names and prints a finished function's kernels. In a model, launches of the same code share one kernel.

#include <fmt/core.h>

#include <algorithm>

#include "codegen/launch.h"
#include "codegen/lifetimes.h"
#include "codegen/opencl/expr_printer.h"
#include "codegen/opencl/kernel_printer.h"
#include "codegen/opencl/legalize.h"
#include "codegen/opencl/names.h"
#include "codegen/pipeline.h"
#include "codegen/plan_builder.h"
#include "codegen/target_limits.h"
#include "ir/layer.h"
#include "ir/walk.h"

namespace tir2cl::codegen {
namespace {

using ir::Kernel;

runtime::TvmKernelInfo describe_for_tvm(const Kernel& kernel) {
  runtime::TvmKernelInfo info{kernel.name};
  for (const ir::Parameter& argument : kernel.arguments) {
    const auto* var = std::get_if<ir::Var>(&argument);
    info.arg_types.push_back(var != nullptr ? to_string(passed_as((*var)->type)) : "handle");
  }
  for (const auto& axis : kernel.axes) info.launch_tags.push_back(to_string(axis.tag));
  return info;
}

/// The order of first use does not depend on what a layer's tensors are called.
void sort_arguments_by_use(Kernel& kernel) {
  const std::vector<ir::Memory> used = ir::footprint(kernel.body).all;
  std::ranges::stable_sort(kernel.arguments, {}, [&](const ir::Parameter& argument) {
    const auto* memory = std::get_if<ir::Memory>(&argument);
    return (memory != nullptr ? std::ranges::find(used, *memory) : used.end()) - used.begin();
  });
}

class Emitter {
 public:
  Emitter(const ir::Function& function, const Options& options, std::set<std::string> taken)
      : function_name_(function.name),
        options_(options),
        shares_kernels_(is_model(function)),
        names_(std::move(taken)) {}

  /// Gives the kernel its name and its arguments.
  Kernel add(Kernel kernel, ir::Location location) {
    if (!has_fixed_interface(kernel)) {
      kernel.arguments = free_arguments(kernel);
      if (shares_kernels_) sort_arguments_by_use(kernel);
    }
    if (shares_kernels_) {
      const auto [known, is_new] = names_by_code_.try_emplace(print_anonymously(kernel, options_));
      if (is_new) known->second = define(kernel, location);
      kernel.name = known->second;
      // The same code may be launched on larger textures.
      if (!is_new) check_limits(kernel, location, options_.target);
      return kernel;
    }
    // Text that was split may launch one kernel several times.
    if (!kernel.name.empty()) kernel.name = kernel_identifier(kernel.name);
    const auto same_name = positions_.find(kernel.name);
    if (same_name == positions_.end() ||
        result.program.kernels[same_name->second].source != print_opencl(kernel, options_).text)
      kernel.name = define(kernel, location);
    return kernel;
  }

  Generated result;

 private:
  std::string define(Kernel kernel, ir::Location location) {
    // Drivers put a kernel's name in the names of files.
    constexpr size_t kMaxLayerBytes = 60;
    const std::string stem = identifier(
        (kernel.layer.empty() ? function_name_ : ir::function_of_layer(kernel.layer).substr(0, kMaxLayerBytes)) +
        "_kernel");
    for (size_t number = kernel.layer.empty() ? result.program.kernels.size() : uses_[stem]++;
         kernel.name.empty() || !names_.insert(kernel.name).second; ++number) {
      kernel.name = stem + (number > 0 ? fmt::format("_{}", number) : "");
    }
    check_limits(kernel, location, options_.target);
    positions_[kernel.name] = result.program.kernels.size();
    PrintedKernel printed = print_opencl(kernel, options_, location);
    result.program.kernels.push_back({kernel.name, std::move(printed.text)});
    result.origins.push_back(std::move(printed.origins));
    result.tvm_kernels.push_back(describe_for_tvm(kernel));
    return kernel.name;
  }

  const std::string function_name_;
  const Options& options_;
  const bool shares_kernels_;
  std::set<std::string> names_;
  std::unordered_map<std::string, size_t> uses_;
  std::unordered_map<std::string, size_t> positions_;
  std::unordered_map<std::string, std::string> names_by_code_;
};

}  // namespace

Generated emit(ir::Function function, const Options& options, const std::set<std::string>& taken) {
  Emitter emitter(function, options, taken);
  function = ir::map_kernels(std::move(function), [&](Kernel kernel, ir::Location location) {
    return emitter.add(std::move(kernel), location);
  });
  emitter.result.program.plan.functions = {build_plan(function, options)};
  return std::move(emitter.result);
}

}  // namespace tir2cl::codegen
