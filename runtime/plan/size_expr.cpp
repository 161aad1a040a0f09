#include "runtime/plan/size_expr.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>

#include "runtime/text.h"
#include "support/error.h"

namespace tir2cl::runtime {
namespace {

using enum SizeExpr::Op;

struct Spelling {
  std::string_view name;
  /// Empty for an operator that messages show as a call.
  std::string_view infix;
};

// In the order of the enumeration.
constexpr std::array<Spelling, SizeExpr::CeilLog2 + 1> kSpellings{
    {{"number"},     {"name"},        {"add", "+"}, {"sub", "-"}, {"mul", "*"},  {"floordiv", "//"}, {"floormod", "%"},
     {"div"},        {"mod"},         {"min"},      {"max"},      {"shl", "<<"}, {"shr", ">>"},      {"bitand", "&"},
     {"bitor", "|"}, {"bitxor", "^"}, {"eq", "=="}, {"ne", "!="}, {"lt", "<"},   {"le", "<="},       {"gt", ">"},
     {"ge", ">="},   {"and", "and"},  {"or", "or"}, {"not"},      {"select"},    {"ceil_log2"}}};

std::optional<int64_t> divide(SizeExpr::Op op, int64_t a, int64_t b) {
  if (b == 0 || (b == -1 && a == INT64_MIN)) return std::nullopt;
  const bool rounded_up = (op == FloorDiv || op == FloorMod) && a % b != 0 && (a < 0) != (b < 0);
  if (op == Div || op == FloorDiv) return a / b - (rounded_up ? 1 : 0);
  return a % b + (rounded_up ? b : 0);
}

std::optional<int64_t> apply(SizeExpr::Op op, int64_t a, int64_t b) {
  int64_t result = 0;
  const auto unless = [&](bool overflowed) { return overflowed ? std::nullopt : std::optional(result); };
  // clang-format off
  switch (op) {
    case Add: return unless(__builtin_add_overflow(a, b, &result));
    case Sub: return unless(__builtin_sub_overflow(a, b, &result));
    case Mul: return unless(__builtin_mul_overflow(a, b, &result));
    case Min: return std::min(a, b);
    case Max: return std::max(a, b);
    case Shl: return unless(b < 0 || b > 62 || __builtin_mul_overflow(a, int64_t{1} << b, &result));
    case Shr: return b < 0 || b > 63 ? std::nullopt : std::optional(a >> b);
    case BitAnd: return a & b;
    case BitOr: return a | b;
    case BitXor: return a ^ b;
    case Eq: return a == b;
    case Ne: return a != b;
    case Lt: return a < b;
    case Le: return a <= b;
    case Gt: return a > b;
    case Ge: return a >= b;
    default: return divide(op, a, b);
  }
  // clang-format on
}

}  // namespace

std::string_view to_string(SizeExpr::Op op) { return kSpellings.at(op).name; }

std::optional<SizeExpr::Op> parse_size_op(std::string_view text) {
  for (size_t index = Add; index < kSpellings.size(); ++index) {
    if (kSpellings[index].name == text) return static_cast<SizeExpr::Op>(index);
  }
  return std::nullopt;
}

size_t operand_count(SizeExpr::Op op) {
  if (op == Number || op == Name) return 0;
  if (op == Not || op == CeilLog2) return 1;
  return op == Select ? 3 : 2;
}

std::string to_string(const SizeExpr& expr) {
  if (expr.op == Number) return std::to_string(expr.number);
  if (expr.op == Name) return expr.name;
  const auto [name, infix] = kSpellings.at(expr.op);
  if (infix.empty()) {
    return fmt::format("{}({})", name, join(expr.operands, ", ", [](const SizeExpr& e) { return to_string(e); }));
  }
  return join(expr.operands, fmt::format(" {} ", infix), [](const SizeExpr& e) {
    return kSpellings.at(e.op).infix.empty() ? to_string(e) : "(" + to_string(e) + ")";
  });
}

void collect_names(const SizeExpr& expr, std::set<std::string>& names) {
  if (expr.op == Name) names.insert(expr.name);
  for (const SizeExpr& operand : expr.operands) collect_names(operand, names);
}

int64_t evaluate(const SizeExpr& expr, const Bindings& bindings) {
  const auto operand = [&](size_t index) { return evaluate(expr.operands.at(index), bindings); };
  switch (expr.op) {
    case Number: return expr.number;
    case Name:
      if (const auto found = bindings.find(expr.name); found != bindings.end()) return found->second.to_integer();
      throw InputError(fmt::format("no argument gives the size `{0}`\nhelp: pass `--size {0}=N`", expr.name));
    case And: return operand(0) != 0 && operand(1) != 0 ? 1 : 0;
    case Or: return operand(0) != 0 || operand(1) != 0 ? 1 : 0;
    case Not: return operand(0) == 0 ? 1 : 0;
    case Select: return operand(operand(0) != 0 ? 1 : 2);
    case CeilLog2:
      return static_cast<int64_t>(std::bit_width(static_cast<uint64_t>(std::max<int64_t>(operand(0), 1) - 1)));
    default:
      const int64_t a = operand(0);
      const int64_t b = operand(1);
      if (const std::optional<int64_t> result = apply(expr.op, a, b)) return *result;
      throw InputError(fmt::format("`{}` has no 64-bit value for the operands {} and {}", to_string(expr), a, b));
  }
}

std::vector<int64_t> evaluate(const std::vector<SizeExpr>& exprs, const Bindings& bindings) {
  std::vector<int64_t> values;
  values.reserve(exprs.size());
  for (const SizeExpr& expr : exprs) values.push_back(evaluate(expr, bindings));
  return values;
}

}  // namespace tir2cl::runtime
