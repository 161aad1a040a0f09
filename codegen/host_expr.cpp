#include "codegen/host_expr.h"

#include <algorithm>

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

/// The `n` of `ceil(log2(float(n)))`, by which TVM counts the passes of a sort or a scan; or null.
Expr ceil_log2_operand(const Expr& expr) {
  if (!is_call(expr, "ceil") || !is_call(expr->args[0], "log2")) return nullptr;
  const Expr& operand = expr->args[0]->args[0];
  if (operand->op == Op::Const) return constant(kInt64, static_cast<int64_t>(operand->float_value));
  return operand->op == Op::Cast ? operand->args[0] : nullptr;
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
