#include "verify/comparison/interpret.h"

#include <fmt/core.h>

#include <algorithm>

#include "codegen/plan_builder.h"

namespace tir2cl::verify {

std::optional<size_t> find_param(const ir::Function& function, const ir::Memory& memory) {
  const auto found = std::ranges::find(function.parameters, ir::Parameter(memory));
  if (found == function.parameters.end()) return std::nullopt;
  return found - function.parameters.begin();
}

runtime::FunctionPlan signature_of(const ir::Function& function) {
  using runtime::SizeExpr;
  runtime::FunctionPlan signature = codegen::build_signature(function, {});
  // A size that is in no shape still needs a value, and is never negative.
  for (const ir::Var& size : function.sizes)
    signature.steps.emplace_back(runtime::AssertStep{{SizeExpr::Ge, {SizeExpr(size->name), 0}}});
  return signature;
}

runtime::Tensor converted(const runtime::Tensor& tensor, runtime::DType dtype) {
  runtime::Tensor result(dtype, tensor.shape);
  for (size_t i = 0, size = tensor.size(); i < size; ++i) result.set(i, tensor.get(i));
  return result;
}

ir::interpreter::Options with_sizes(ir::interpreter::Options options, const ir::Function& function,
                                    const runtime::Arguments& arguments) {
  for (const ir::Var& size : function.sizes) {
    const auto value = arguments.bindings.find(size->name);
    if (value == arguments.bindings.end())
      throw InputError(fmt::format("the size `{}` has no value; give it with --size {}=N", size->name, size->name));
    options.sizes[size] = ir::constant(size->type, value->second.to_integer());
  }
  return options;
}

ir::interpreter::Outcome interpret(const ir::Function& function, runtime::Arguments& arguments,
                                   const std::vector<bool>& is_blank, ir::interpreter::Options options) {
  std::vector<ir::interpreter::Argument> views;
  views.reserve(arguments.tensors.size());
  for (size_t i = 0; i < arguments.tensors.size(); ++i) views.push_back({arguments.tensors[i].bytes, is_blank[i]});
  return ir::interpreter::run(function, views, with_sizes(std::move(options), function, arguments));
}

std::vector<runtime::Tensor> interpret_widened(const ir::Function& widened, runtime::Arguments arguments,
                                               const ir::interpreter::Options& options) {
  for (size_t i = 0; i < arguments.tensors.size(); ++i) {
    const auto* memory = std::get_if<ir::Memory>(&widened.parameters[i]);
    runtime::Tensor& tensor = arguments.tensors[i];
    if (memory == nullptr || (*memory)->type != ir::kFloat64) continue;
    tensor = converted(tensor, runtime::DType::Float64);
  }
  interpret(widened, arguments, std::vector<bool>(arguments.tensors.size()), options);
  return std::move(arguments.tensors);
}

Call call_of(const runtime::Arguments& arguments) {
  Call call;
  for (const runtime::Tensor& tensor : arguments.tensors) call.arguments.emplace_back(tensor.bytes);
  for (const auto& [name, value] : arguments.bindings) {
    if (!is_float(value.dtype)) call.sizes[name] = value.to_integer();
  }
  return call;
}

ir::Diagnostics diagnostics_of(const ir::interpreter::Outcome& outcome) {
  ir::Diagnostics diagnostics;
  for (const ir::interpreter::Finding& finding : outcome.findings) diagnostics.push_back(finding.diagnostic);
  return diagnostics;
}

}  // namespace tir2cl::verify
