#include "driver/check/interpret.h"

#include <fmt/core.h>

#include <algorithm>

namespace tir2cl::driver {
namespace {

using runtime::SizeExpr;

runtime::DType dtype_of(ir::Type type) {
  return runtime::parse_dtype(to_string(type.element())).value_or(runtime::DType::Int32);
}

SizeExpr extent_of(const ir::Expr& expr) {
  constexpr std::pair<ir::Op, SizeExpr::Op> kOperators[] = {
      {ir::Op::Add, SizeExpr::Add},           {ir::Op::Sub, SizeExpr::Sub},
      {ir::Op::Mul, SizeExpr::Mul},           {ir::Op::Div, SizeExpr::Div},
      {ir::Op::Mod, SizeExpr::Mod},           {ir::Op::FloorDiv, SizeExpr::FloorDiv},
      {ir::Op::FloorMod, SizeExpr::FloorMod}, {ir::Op::Min, SizeExpr::Min},
      {ir::Op::Max, SizeExpr::Max},           {ir::Op::ShiftLeft, SizeExpr::Shl},
      {ir::Op::ShiftRight, SizeExpr::Shr}};
  if (const auto value = as_int(expr)) return *value;
  if (expr->op == ir::Op::Var) return SizeExpr(expr->var->name);
  if (expr->op == ir::Op::Cast) return extent_of(expr->args[0]);
  for (const auto& [op, size_op] : kOperators) {
    if (expr->op == op) return {size_op, {extent_of(expr->args[0]), extent_of(expr->args[1])}};
  }
  throw ir::ProgramError(expr->location, "a parameter's shape may hold only integer arithmetic on sizes");
}

}  // namespace

std::optional<size_t> find_param(const ir::Function& function, const ir::Memory& memory) {
  const auto found = std::ranges::find(function.parameters, ir::Parameter(memory));
  if (found == function.parameters.end()) return std::nullopt;
  return found - function.parameters.begin();
}

runtime::FunctionPlan signature_of(const ir::Function& function) {
  runtime::FunctionPlan signature{.name = function.name};
  for (const ir::Parameter& parameter : function.parameters) {
    runtime::Variable& variable = signature.params.emplace_back();
    variable.access = runtime::Access::Read;
    std::visit([&](const auto& node) { variable.name = node->name, variable.dtype = dtype_of(node->type); }, parameter);
    if (const auto* memory = std::get_if<ir::Memory>(&parameter)) {
      for (const ir::Expr& extent : (*memory)->shape) variable.shape.push_back(extent_of(extent));
    } else {
      variable.memory = runtime::MemoryKind::Scalar;
    }
  }
  ir::visit_accesses(function.body, [&](const ir::Access& access) {
    if (!access.is_write) return;
    if (const auto param = find_param(function, access.memory))
      signature.params[*param].access = runtime::Access::Write;
  });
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
