#include "ir/analysis/tabulate.h"

#include <algorithm>

#include "ir/fold.h"

namespace tir2cl::ir {
namespace {

/// With the operator fixed, the loop is compiled without `fold`'s switch.
template <Op kOp>
[[gnu::flatten]] void fold_all(Type type, const Column& a, const Column& b, Column& out) {
  for (size_t i = 0; i < out.size(); ++i) {
    const bool is_plain_division = (kOp == Op::FloorDiv || kOp == Op::FloorMod) && b[i] > 0 && (a[i] | b[i]) >> 31 == 0;
    const auto x = static_cast<uint32_t>(a[i]);
    const auto y = static_cast<uint32_t>(b[i]);
    out[i] = !is_plain_division ? fold(kOp, type, a[i], b[i]).value_or(0) : kOp == Op::FloorDiv ? x / y : x % y;
  }
}

void apply_binary(Op op, Type type, const Column& a, const Column& b, Column& out) {
  switch (op) {
    case Op::Add: return fold_all<Op::Add>(type, a, b, out);
    case Op::Sub: return fold_all<Op::Sub>(type, a, b, out);
    case Op::Less: return fold_all<Op::Less>(type, a, b, out);
    case Op::GreaterEqual: return fold_all<Op::GreaterEqual>(type, a, b, out);
    case Op::And: return fold_all<Op::And>(type, a, b, out);
    case Op::Mul: return fold_all<Op::Mul>(type, a, b, out);
    case Op::FloorDiv: return fold_all<Op::FloorDiv>(type, a, b, out);
    case Op::FloorMod: return fold_all<Op::FloorMod>(type, a, b, out);
    default:
      std::ranges::transform(a, b, out.begin(), [&](int64_t x, int64_t y) { return fold(op, type, x, y).value_or(0); });
  }
}

}  // namespace

Table Table::grid(const std::vector<std::pair<Var, int64_t>>& extents, int64_t first, size_t count) {
  Table table(count);
  int64_t stride = 1;
  for (const auto& [var, extent] : extents) {
    Column values(count);
    int64_t value = first / stride % extent;
    int64_t repeats = first % stride;
    for (int64_t& entry : values) {
      entry = value;
      if (++repeats < stride) continue;
      repeats = 0;
      if (++value == extent) value = 0;
    }
    table.set(var, std::move(values));
    stride *= extent;
  }
  return table;
}

const Column* Table::evaluate(const Expr& expr) {
  if (const auto found = values_.find(expr); found != values_.end()) return &found->second;
  const bool is_operator = expr->op == Op::Cast || (expr->op >= Op::Add && expr->op <= Op::IfThenElse);
  if (expr->type.is_float() || expr->type.is_vector() || (!is_operator && expr->op != Op::Const)) return nullptr;
  std::vector<const Column*> args;
  for (const Expr& arg : expr->args) {
    if (args.emplace_back(evaluate(arg)) == nullptr) return nullptr;
  }
  Column out(points_, expr->int_value);
  if (args.size() == 2) apply_binary(expr->op, expr->args[0]->type, *args[0], *args[1], out);
  for (size_t i = 0; i < points_ && args.size() % 2 == 1; ++i) {
    const int64_t first = (*args[0])[i];
    out[i] = args.size() == 3 ? (*args[first != 0 ? 1 : 2])[i]
                              : wrap(expr->type, expr->op == Op::Cast  ? first
                                                 : expr->op == Op::Not ? first ^ 1
                                                                       : ~first);
  }
  return &(values_[expr] = std::move(out));
}

}  // namespace tir2cl::ir
