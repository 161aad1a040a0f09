#include "frontend/script/typing.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <unordered_map>

#include "ir/fold.h"

namespace tir2cl::frontend {
namespace {

std::string with_article(Type type) {
  return fmt::format("{} `{}`", type.kind == Type::Int ? "an" : "a", to_string(type));
}

bool fits(int64_t value, Type type) { return ir::wrap(type, value) == value && (value >= 0 || type.kind == Type::Int); }

/// Small integers make up a quarter of a dump's nodes, so they are shared.
Expr integer_constant(Type type, int64_t value) {
  thread_local std::array<Expr, 512> small;
  if (type != ir::kInt32 || value < 0 || value >= std::ssize(small)) return ir::constant(type, value);
  if (!small[value]) small[value] = ir::int32(value);
  return small[value];
}

/// Whether a bare number is a value of the type.
bool suits(const Value& literal, Type type) {
  return type.is_float() || (literal.as<int64_t>() != nullptr && fits(*literal.as<int64_t>(), type));
}

Type default_type(const Value& literal) {
  return literal.as<double>() != nullptr ? ir::kFloat32 : suits(literal, ir::kInt32) ? ir::kInt32 : ir::kInt64;
}

/// TVM's rule: a float wins over an integer, then the wider type, then the unsigned one.
Type promote(Type a, Type b, Location location) {
  if (a.lanes != b.lanes && a.is_vector() && b.is_vector()) {
    throw ProgramError(location,
                       fmt::format("the operands' lanes disagree: `{}` and `{}`", to_string(a), to_string(b)));
  }
  const auto rank = [](Type type) { return std::tuple(type.is_float(), !type.is_bool(), type.bits, type.kind); };
  return (rank(a) < rank(b) ? b : a).with_lanes(std::max(a.lanes, b.lanes));
}

template <class Range>
Type common_type(const Range& values, Location location) {
  std::optional<Type> type;
  const auto add = [&](Type more) { type = type ? promote(*type, more, location) : more; };
  for (const Value& value : values) {
    if (!value.is_literal())
      add(value.as<Expr>() != nullptr ? (*value.as<Expr>())->type : to_expr(value, location)->type);
  }
  for (const Value& value : values) {
    if (value.is_literal() && !(type && suits(value, *type))) add(default_type(value));
  }
  return type.value_or(ir::kInt32);
}

/// What an operator that is meant for numbers does to truth values, if it is another operator.
Op on_booleans(Op op) {
  if (op == Op::BitAnd || op == Op::Min) return Op::And;
  if (op == Op::BitOr || op == Op::Max) return Op::Or;
  return op == Op::BitXor ? Op::NotEqual : op;
}

/// A sum of multiples of other expressions, in wrapping arithmetic.
struct Sum {
  std::unordered_map<Expr, uint64_t, ir::ExprHash, ir::ExprEqual> terms;
  uint64_t constant = 0;

  void add(const Expr& expr, uint64_t factor) {
    const Exprs& args = expr->args;
    if (const auto value = ir::as_int(expr)) {
      constant += *value * factor;
    } else if (expr->op == Op::Add || expr->op == Op::Sub) {
      add(args[0], factor);
      add(args[1], expr->op == Op::Add ? factor : -factor);
    } else if (expr->op == Op::Mul && (args[0]->op == Op::Const || args[1]->op == Op::Const)) {
      const size_t known = args[1]->op == Op::Const ? 1 : 0;
      add(args[1 - known], factor * args[known]->int_value);
    } else if (expr->op == Op::Cast && args[0]->type.kind == Type::Int && args[0]->type.bits < expr->type.bits) {
      add(args[0], factor);
    } else if (const auto folded = constant_value(expr)) {
      constant += *folded * factor;
    } else {
      terms[expr] += factor;
    }
  }
};

}  // namespace

ProgramError mismatch(Location location, std::string_view wanted, const Value& found) {
  static constexpr const char* kKinds[] = {"no value", "an integer",    "a float",  "",
                                           "a string", "a type",        "a buffer", "a list",
                                           "a thread", "a new texture", "an error"};
  static_assert(std::size(kKinds) == std::variant_size_v<Value::variant>);
  const Expr* expr = found.as<Expr>();
  const std::string what = expr != nullptr ? with_article((*expr)->type) : kKinds[found.index()];
  return {location, fmt::format("expected {}, but found {}", wanted, what)};
}

Type named_type(std::string_view name, Location location) {
  if (const auto type = ir::parse_type(name)) return *type;
  throw ProgramError(location, fmt::format("`{}` is not a type that OpenCL has", name),
                     "the types are bool, (u)int8 to (u)int64 and float16 to float64, with 1, 2, 3, 4, 8 or 16 lanes");
}

double quoted_float(const std::string& text, Location location) {
  double value = 0;
  const char* const end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, value);
  if (stop != end || error != std::errc()) throw ProgramError(location, fmt::format("`{}` is not a number", text));
  return value;
}

int checked_lanes(int64_t lanes, Location location) {
  if (lanes == 1 || ir::is_vector_length(lanes)) return static_cast<int>(lanes);
  throw ProgramError(location, fmt::format("OpenCL has no vector of {} lanes", lanes),
                     "use 2, 3, 4, 8 or 16 lanes, or dump before vectorisation");
}

Expr to_expr(const Value& value, Location location) {
  if (const auto* expr = value.as<Expr>()) return *expr;
  if (!value.is_literal()) throw mismatch(location, "a number", value);
  return cast_to(default_type(value), value, location);
}

Expr to_integer(const Value& value, Location location) {
  Expr expr = to_expr(value, location);
  if (!expr->type.is_integer() || expr->type.is_vector()) throw mismatch(location, "a scalar integer", value);
  return expr;
}

Expr to_condition(const Value& value, Location location) {
  const Expr expr = to_expr(value, location);
  return ir::cast(ir::kBool.with_lanes(expr->type.lanes), expr);
}

Expr to_scalar_condition(const Value& value, Location location) {
  Expr condition = to_condition(value, location);
  if (condition->type.is_vector()) throw mismatch(location, "a condition of one lane", value);
  return condition;
}

int64_t to_constant(const Value& value, Location location) {
  if (const auto known = constant_value(to_integer(value, location))) return *known;
  throw ProgramError(location, "expected a constant integer here");
}

Expr cast_to(Type type, const Value& value, Location location) {
  if (value.is_literal() && suits(value, type)) {
    const auto* integer = value.as<int64_t>();
    return integer != nullptr ? integer_constant(type, *integer) : ir::float_constant(type, *value.as<double>());
  }
  Expr expr = to_expr(value, location);
  if (expr->type == type) return expr;
  if (expr->type.is_vector() && expr->type.lanes != type.lanes) {
    throw ProgramError(location, fmt::format("the lanes disagree: expected {}, but found {}", with_article(type),
                                             with_article(expr->type)));
  }
  return ir::broadcast(ir::cast(type.with_lanes(expr->type.lanes), expr), type.lanes);
}

Expr convert(Type type, const Value& value, Location location) {
  const Expr* expr = value.as<Expr>();
  if (!type.is_float() && (expr != nullptr ? (*expr)->type.is_float() : value.as<double>() != nullptr)) {
    ProgramError error = mismatch(location, with_article(type), value);
    error.diagnostic.help = fmt::format("to drop the fraction, write `T.Cast(\"{}\", ...)`", to_string(type));
    throw ProgramError(error);
  }
  return cast_to(type, value, location);
}

Expr reinterpret_as(Type type, const Expr& value, Location location) {
  if (type.bytes() == value->type.bytes()) return ir::reinterpret(type, value);
  throw ProgramError(location, fmt::format("cannot reinterpret `{}` as `{}`: their sizes differ",
                                           to_string(value->type), to_string(type)));
}

Exprs unify(std::span<const Value> values, Location location) {
  const Type type = common_type(values, location);
  Exprs result;
  result.reserve(values.size());
  for (const Value& value : values) result.push_back(cast_to(type, value, location));
  return result;
}

Expr operate(Op op, const Value& left, const Value& right, Location location) {
  Type type = common_type(std::array{std::cref(left), std::cref(right)}, location);
  if (op == Op::And || op == Op::Or) {
    type = ir::kBool.with_lanes(type.lanes);
  } else if (type.is_bool()) {
    op = on_booleans(op);
    if (op < Op::Equal) type = ir::kInt32.with_lanes(type.lanes);
  } else if (type.is_float() && op >= Op::ShiftLeft && op <= Op::BitXor) {
    throw ProgramError(location, fmt::format("a bit operation needs integers, but found `{}`", to_string(type)),
                       "`T.reinterpret` gives the bits of a float");
  }
  Exprs args;
  args.reserve(2);
  args.push_back(cast_to(type, left, location));
  args.push_back(cast_to(type, right, location));
  if (op >= Op::Div && op <= Op::FloorMod && !type.is_float() && ir::is_constant(args[1], 0)) {
    throw ProgramError(location, "this divides an integer by zero");
  }
  return ir::make(op, std::move(args), location);
}

std::optional<int64_t> constant_difference(const Expr& a, const Expr& b) {
  Sum sum;
  sum.add(a, 1);
  sum.add(b, -1);
  if (std::ranges::any_of(sum.terms, [](const auto& term) { return term.second != 0; })) return std::nullopt;
  return static_cast<int64_t>(sum.constant);
}

std::optional<int64_t> constant_value(const Expr& expr) {
  const Exprs& args = expr->args;
  if (args.empty() || args.size() > 2 || expr->reads_memory || expr->type.is_float()) return ir::as_int(expr);
  // The last operand first: sums are deep on their left.
  const auto last = constant_value(args.back());
  if (!last) return std::nullopt;
  if (args.size() == 1) return expr->op == Op::Cast ? std::optional(ir::wrap(expr->type, *last)) : std::nullopt;
  const auto first = constant_value(args[0]);
  return first ? ir::fold(expr->op, args[0]->type, *first, *last) : std::nullopt;
}

bool is_multiple(const Expr& expr, int64_t factor) {
  Sum sum;
  sum.add(expr, 1);
  const auto divides = [&](uint64_t value) { return static_cast<int64_t>(value) % factor == 0; };
  return divides(sum.constant) &&
         std::ranges::all_of(sum.terms, [&](const auto& term) { return divides(term.second); });
}

}  // namespace tir2cl::frontend
