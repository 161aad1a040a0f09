#include "driver/check/interpret.h"

#include <fmt/core.h>

#include <algorithm>

#include "driver/compile.h"

namespace tir2cl::driver {

std::optional<size_t> find_param(const ir::Function& function, const ir::Memory& memory) {
  const auto found = std::ranges::find(function.parameters, ir::Parameter(memory));
  if (found == function.parameters.end()) return std::nullopt;
  return found - function.parameters.begin();
}

runtime::FunctionPlan signature_of(const ir::Function& function) {
  using runtime::SizeExpr;
  runtime::FunctionPlan signature = driver::signature(function);
  // A size that is in no shape still needs a value, and is never negative.
  for (const ir::Var& size : function.sizes)
    signature.steps.emplace_back(runtime::AssertStep{{SizeExpr::Ge, {SizeExpr(size->name), 0}}});
  return signature;
}

ir::interpreter::Outcome interpret(const ir::Function& function, runtime::Arguments& arguments,
                                   const std::vector<bool>& is_blank, ir::interpreter::Options options) {
  for (const ir::Var& size : function.sizes) {
    const auto value = arguments.bindings.find(size->name);
    if (value == arguments.bindings.end())
      throw InputError(fmt::format("the size `{}` has no value; give it with --size {}=N", size->name, size->name));
    options.sizes[size] = ir::constant(size->type, value->second.to_integer());
  }
  std::vector<ir::interpreter::Argument> views;
  views.reserve(arguments.tensors.size());
  for (size_t i = 0; i < arguments.tensors.size(); ++i) views.push_back({arguments.tensors[i].bytes, is_blank[i]});
  return ir::interpreter::run(function, views, options);
}

ir::Diagnostics diagnostics_of(const ir::interpreter::Outcome& outcome) {
  ir::Diagnostics diagnostics;
  for (const ir::interpreter::Finding& finding : outcome.findings) diagnostics.push_back(finding.diagnostic);
  return diagnostics;
}

}  // namespace tir2cl::driver
