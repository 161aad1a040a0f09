// Divides scalar work between the host and the kernels. The host can evaluate only the arithmetic that a plan can hold.
//
// `count_passes_on_host` moves to the host the one use of float64 that TVM's sorts and scans have, which counts their
// passes. Many devices have no float64.
//
// Before:
//   with T.launch_thread("blockIdx.x", n) as i:
//       B[i] = T.Cast("int32", T.ceil(T.log2(T.Cast("float64", n))))
// After:
//   passes: T.int32 = T.Cast("int32", T.ceil(T.log2(T.Cast("float64", n))))
//   with T.launch_thread("blockIdx.x", n) as i:
//       B[i] = passes
//
// `inline_host_values` moves into the kernels each value that the host cannot compute.
//
// Before:
//   scale: T.float32 = T.Cast("float32", n) * T.float32(0.5)
//   with T.launch_thread("threadIdx.x", 64) as t:
//       B[t] = A[t] * scale
// After:
//   with T.launch_thread("threadIdx.x", 64) as t:
//       B[t] = A[t] * (T.Cast("float32", n) * T.float32(0.5))

#include "codegen/host_expr.h"

#include <algorithm>
#include <cmath>

#include "codegen/launch.h"
#include "ir/build.h"
#include "ir/intrinsic.h"
#include "ir/walk.h"

namespace tir2cl::codegen {
namespace {

using namespace ir;
using runtime::SizeExpr;

constexpr std::pair<Op, SizeExpr::Op> kOperators[] = {
    {Op::Add, SizeExpr::Add},           {Op::Sub, SizeExpr::Sub},
    {Op::Mul, SizeExpr::Mul},           {Op::Div, SizeExpr::Div},
    {Op::Mod, SizeExpr::Mod},           {Op::FloorDiv, SizeExpr::FloorDiv},
    {Op::FloorMod, SizeExpr::FloorMod}, {Op::Min, SizeExpr::Min},
    {Op::Max, SizeExpr::Max},           {Op::ShiftLeft, SizeExpr::Shl},
    {Op::ShiftRight, SizeExpr::Shr},    {Op::BitAnd, SizeExpr::BitAnd},
    {Op::BitOr, SizeExpr::BitOr},       {Op::BitXor, SizeExpr::BitXor},
    {Op::Equal, SizeExpr::Eq},          {Op::NotEqual, SizeExpr::Ne},
    {Op::Less, SizeExpr::Lt},           {Op::LessEqual, SizeExpr::Le},
    {Op::Greater, SizeExpr::Gt},        {Op::GreaterEqual, SizeExpr::Ge},
    {Op::And, SizeExpr::And},           {Op::Or, SizeExpr::Or},
    {Op::Not, SizeExpr::Not},           {Op::Select, SizeExpr::Select},
    {Op::IfThenElse, SizeExpr::Select}};

bool is_call(const Expr& expr, std::string_view name) { return expr->op == Op::Call && expr->intrinsic->name == name; }

/// The `x` of `ceil(log2(x))`, or null.
Expr under_ceil_log2(const Expr& expr) {
  return is_call(expr, "ceil") && is_call(expr->args[0], "log2") ? expr->args[0]->args[0] : nullptr;
}

/// The `n` of `ceil(log2(float(n)))`, by which TVM counts the passes of a sort or a scan; or null.
Expr ceil_log2_operand(const Expr& expr) {
  const Expr operand = under_ceil_log2(expr);
  return operand && operand->op == Op::Cast && operand->args[0]->type.is_integer() ? operand->args[0] : nullptr;
}

/// TVM leaves that count unfolded even for a fixed length.
Expr fold_ceil_log2(const Expr& expr) {
  const Expr length = expr->op == Op::Cast && expr->type.is_integer() ? under_ceil_log2(expr->args[0]) : nullptr;
  const bool is_known =
      length && length->op == Op::Const && length->float_value >= 1 && std::isfinite(length->float_value);
  return is_known ? constant(expr->type, static_cast<int64_t>(std::ceil(std::log2(length->float_value)))) : expr;
}

/// Has the host count the passes for a kernel, since TVM does so in float64, which an Adreno lacks.
void hoist_pass_counts(const Stmt& stmt, Block& out) {
  Kernel kernel = *stmt->as<Kernel>();
  const std::vector<Parameter> outer = free_arguments(kernel);
  std::unordered_map<Expr, Expr, ExprHash, ExprEqual> counts;
  const auto hoist = [&](const Expr& expr) {
    const bool is_count = expr->op == Op::Cast && expr->type.is_integer() && expr->args[0]->type == kFloat64 &&
                          ceil_log2_operand(expr->args[0]);
    const auto is_inner = [&](const Expr& part) {
      return part->memory || (part->var && std::ranges::count(outer, Parameter(part->var)) == 0);
    };
    if (!is_count || contains(expr, is_inner)) return expr;
    Expr& count = counts[expr];
    if (!count) count = hold("passes", expr, stmt->location, out);
    return count;
  };
  kernel.body = map_exprs(kernel.body, [&](const Expr& expr) { return rewrite(expr, hoist); });
  out.push_back(make_stmt(std::move(kernel), stmt->location));
}

/// A host computes in 64 bits, so a value of a narrow or unsigned type has to be wrapped by hand.
SizeExpr wrapped(SizeExpr value, Type type) {
  if (type.is_bool() || type.bits == 64 || type == kInt32) return value;
  const int64_t half = type.kind == Type::Int ? int64_t{1} << (type.bits - 1) : 0;
  const SizeExpr shifted(SizeExpr::Add, {std::move(value), half});
  return {SizeExpr::Sub, {SizeExpr(SizeExpr::FloorMod, {shifted, int64_t{1} << type.bits}), half}};
}

}  // namespace

std::optional<SizeExpr> to_size_expr(const Expr& expr, const std::function<std::string(const Var&)>& name_of) {
  const auto convert = [&](const Expr& part) { return to_size_expr(part, name_of); };
  if (const Expr operand = ceil_log2_operand(expr)) {
    const auto count = convert(operand);
    return count ? std::optional(SizeExpr(SizeExpr::CeilLog2, {*count})) : std::nullopt;
  }
  if (expr->type.is_float() || expr->type.is_vector()) return std::nullopt;
  if (expr->op == Op::Const) return expr->int_value;
  if (expr->op == Op::Var) return SizeExpr(name_of(expr->var));
  std::vector<SizeExpr> operands;
  for (const Expr& arg : expr->args) {
    auto operand = convert(arg);
    if (!operand) return std::nullopt;
    operands.push_back(std::move(*operand));
  }
  if (expr->op == Op::Cast)
    return expr->type.is_bool() ? SizeExpr(SizeExpr::Ne, {operands[0], 0}) : wrapped(operands[0], expr->type);
  const auto* found = std::ranges::find(kOperators, expr->op, &std::pair<Op, SizeExpr::Op>::first);
  if (found == std::end(kOperators)) return std::nullopt;
  return wrapped(SizeExpr(found->second, std::move(operands)), expr->type);
}

Function count_passes_on_host(Function function, bool may_add_arguments) {
  if (!holds(function.body, Contents::Call)) return function;
  bool has_any = false;
  visit_exprs(function.body, [&](const Expr& expr) { has_any |= is_call(expr, "log2"); });
  if (!has_any) return function;
  function.body = map_exprs(function.body, [](const Expr& expr) { return rewrite(expr, fold_ceil_log2); });
  function.body = rewrite(function.body, [&](const Stmt& stmt, Block& out) {
    stmt->as<Kernel>() != nullptr&& may_add_arguments ? hoist_pass_counts(stmt, out) : out.push_back(stmt);
  });
  return function;
}

Function inline_host_values(Function function) {
  Bindings values;
  const ExprMap on_expr = [&](const Expr& expr) { return substitute(expr, values); };
  const BlockMap on_host = [&](const Block& block) {
    Block out;
    for (const Stmt& original : block) {
      if (original->as<Kernel>() != nullptr) {
        out.push_back(values.empty() ? original : substitute(Block{original}, values)[0]);
        continue;
      }
      out.push_back(map_parts(original, on_expr, on_host));
      const auto* let = out.back()->as<Let>();
      if (let == nullptr ||
          (!let->value->type.is_float() && to_size_expr(let->value, [](const Var& var) { return var->name; })))
        continue;
      values[let->var] = let->value;
      out.pop_back();
    }
    return out;
  };
  function.body = on_host(function.body);
  return function;
}

}  // namespace tir2cl::codegen
