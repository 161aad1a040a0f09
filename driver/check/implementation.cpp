#include "driver/check/implementation.h"

#include <algorithm>
#include <filesystem>

#include "driver/check/request.h"
#include "runtime/foreign_kernels.h"
#include "support/file.h"
#include "verify/comparison/interpret.h"
#include "verify/inputs/fitting.h"

namespace tir2cl::driver {

std::vector<std::string> Implementation::names() const {
  std::vector<std::string> names;
  if (!functions.empty() || !kernels) {
    for (const ir::Function& function : functions) names.push_back(function.name);
  } else if (options.function.empty()) {
    for (const runtime::FunctionPlan& function : kernels->plan.functions) names.push_back(function.name);
  } else {
    names.push_back(find_function(kernels->plan, options.function).name);
  }
  return names;
}

const ir::Function* Implementation::find(const std::string& name) const {
  const auto found = std::ranges::find(functions, name, &ir::Function::name);
  return found == functions.end() ? nullptr : &*found;
}

runtime::FunctionPlan Implementation::params(const std::string& name) const {
  const ir::Function* function = find(name);
  if (function == nullptr && kernels) return find_function(kernels->plan, name);
  return locating_errors([&] { return verify::signature_of(*function); });
}

std::vector<runtime::FunctionPlan> Implementation::signatures() const {
  std::vector<runtime::FunctionPlan> all;
  for (const std::string& name : names()) all.push_back(params(name));
  return all;
}

verify::ReferenceOptions Implementation::options_for(const std::string& name,
                                                     const verify::ReferenceOptions& options) const {
  return arguments.apply(params(name), options);
}

CompileOptions Implementation::compile_options(const runtime::DeviceInfo& device) const {
  CompileOptions result = options;
  aim_at(result, device, !targets_device);
  return result;
}

runtime::Program Implementation::program(const std::string& name, const runtime::DeviceInfo& device) const {
  if (!kernels) return compile(source, {*find(name)}, compile_options(device)).program;
  const runtime::Plan& plan = kernels->plan;
  const runtime::FunctionPlan& function = find_function(plan, plan.functions.size() == 1 ? "" : name);
  runtime::Program program{
      .plan = {{function}, options.build_options.empty() ? plan.build_options : options.build_options}};
  for (const runtime::Launch* launch : launches_in(function)) {
    const runtime::KernelSource& kernel = find_kernel(kernels->kernels, launch->kernel);
    if (std::ranges::find(program.kernels, kernel) == program.kernels.end()) program.kernels.push_back(kernel);
  }
  return program;
}

runtime::Function Implementation::load(const std::string& name, const DevicePtr& device,
                                       const std::string& build_options) const {
  return load(program(name, device->info()), device, build_options);
}

runtime::Function Implementation::load_as_shipped(const runtime::Program& program, const DevicePtr& device) const {
  return {device, program, {}, {.cache = cache, .padding = kernels ? runtime::kPaddingForForeignKernels : 0}};
}

verify::InputMaker Implementation::inputs(const std::string& name, const verify::ReferenceOptions& options) const {
  verify::InputMaker inputs(params(name), options.inputs);
  if (const ir::Function* tir = find(name)) {
    const verify::Roles roles(*tir);
    verify::fit_sizes(*tir, roles, options.interpreter, inputs);
    verify::fit_integers(*tir, roles, options.interpreter, inputs);
  } else {
    inputs.keep_integers_small();
  }
  return inputs;
}

runtime::Function Implementation::load(const runtime::Program& program, const DevicePtr& device,
                                       const std::string& build_options) const {
  // TVM's kernels read past the end of buffers, and count on finding numbers there. Ours get NaN, to show any such
  // read.
  const runtime::FunctionOptions how{.cache = cache,
                                     .filler = static_cast<uint8_t>(kernels ? 0 : 0xFF),
                                     .guard_buffers = true,
                                     .extra_build_options = build_options};
  runtime::Function function(device, program, {}, how);
  const runtime::FunctionPlan& plan = function.plan();
  const bool has_scalars = std::ranges::count(plan.params, runtime::MemoryKind::Scalar, &runtime::Variable::memory) > 0;
  if (!has_scalars && symbolic_sizes(plan).empty()) function.prepare({});
  return function;
}

bool Implementation::emulates_half(const runtime::FunctionPlan& function, const runtime::DeviceInfo& device) const {
  if (device.fp16 || !device.has_native_half()) return driver::emulates_half(function, device);
  return std::ranges::any_of(program(function.name, device).kernels, [](const runtime::KernelSource& kernel) {
    return kernel.source.find("#ifdef cl_khr_fp16") != std::string::npos;
  });
}

Implementation from_tir(Source source, const CompileOptions& options) {
  Implementation implementation{.source = std::move(source), .options = options};
  implementation.functions = parse(implementation.source, options, implementation.warnings);
  implementation.arguments = ArgumentFile::of_source(implementation.source.name, implementation.source.text);
  if (options.function.empty())
    std::ranges::move(implementation.arguments.unused_entries(implementation.names()),
                      std::back_inserter(implementation.warnings));
  return implementation;
}

Implementation from_opencl(const std::string& path, std::optional<Source> tir, const CompileOptions& options) {
  Implementation implementation = tir ? from_tir(*std::move(tir), options) : Implementation{.options = options};
  if (implementation.arguments.path().empty()) implementation.arguments = ArgumentFile::beside(path);
  if (implementation.functions.empty() || std::filesystem::exists(runtime::plan_path(path))) {
    implementation.kernels = runtime::load_program(path);
    return implementation;
  }
  CompileOptions as_tvm = options;
  as_tvm.codegen.keep_launches = true;
  implementation.kernels = {runtime::split_kernels(read_file(path)),
                            compile(implementation.source, implementation.functions, as_tvm).program.plan, path};
  return implementation;
}

}  // namespace tir2cl::driver
