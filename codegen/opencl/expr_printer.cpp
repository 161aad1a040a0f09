#include "codegen/opencl/expr_printer.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "codegen/launch.h"
#include "codegen/opencl/legalize.h"
#include "codegen/opencl/sub_groups.h"
#include "ir/intrinsic.h"

namespace tir2cl::codegen {

using namespace ir;

namespace {

bool is_narrow_scalar(Type type) { return type.is_integer() && type.bits < 32 && !type.is_vector(); }

/// The shortest digits that read back as the same value.
std::string float_digits(double value, bool is_double) {
  if (std::isnan(value)) return "NAN";
  if (std::isinf(value)) return value < 0 ? "-INFINITY" : "INFINITY";
  std::string digits = is_double ? fmt::format("{}", value) : fmt::format("{}", static_cast<float>(value));
  if (digits.find_first_of(".e") == std::string::npos) digits += ".0";
  return is_double ? digits : digits + "f";
}

bool needs_half_built_in(const Expr& expr) {
  if (expr->args.empty() || !expr->args.back()->type.is_half()) return false;
  const bool is_lanewise_choice =
      (is_comparison(expr->op) || expr->op == Op::Select) && expr->args[0]->type.is_vector();
  return is_lanewise_choice || expr->op == Op::Call || expr->op == Op::Mod || expr->op == Op::Min ||
         expr->op == Op::Max;
}

/// The same operation on floats, whose result is then rounded.
Expr through_floats(const Expr& expr) {
  const auto widened = [](Type type) { return type.is_half() ? kFloat32.with_lanes(type.lanes) : type; };
  ExprNode node = *expr;
  node.type = widened(node.type);
  for (Expr& arg : node.args) arg = cast(widened(arg->type), arg);
  return cast(expr->type, make(std::move(node)));
}

}  // namespace

std::string ExprPrinter::at_least(Binding binding, Code code) {
  return code.binding < binding ? "(" + code.text + ")" : std::move(code.text);
}

ExprPrinter::Code ExprPrinter::call(const std::string& function, Code argument) {
  return function.empty() ? std::move(argument) : Code{function + "(" + argument.text + ")"};
}

std::string_view ExprPrinter::wanted_name(const Parameter& named) const {
  return is_anonymous ? std::string_view("v") : argument_name(named);
}

const std::string& ExprPrinter::name(const Parameter& named) {
  std::string& known = named_[named];
  if (known.empty()) {
    known = names.take(wanted_name(named));
    naming_order_.push_back(named);
  }
  return known;
}

void ExprPrinter::in_scope(const std::function<void()>& print) {
  const size_t outer = naming_order_.size();
  print();
  for (; naming_order_.size() > outer; naming_order_.pop_back()) {
    names.give_back(wanted_name(naming_order_.back()), named_[naming_order_.back()]);
    named_.erase(naming_order_.back());
  }
}

ExprPrinter::Code ExprPrinter::literal(const Expr& expr) {
  const Type type = expr->type;
  const int64_t value = expr->int_value;
  if (type.is_bool()) return {value != 0 ? "true" : "false"};
  std::string text;
  if (type.is_float()) {
    text = float_digits(expr->float_value, type.bits == 64);
  } else if (type.bits >= 32 && type.kind == Type::Int && value == (type.bits == 32 ? INT32_MIN : INT64_MIN)) {
    text = type.bits == 32 ? "INT_MIN" : "LONG_MIN";
  } else {
    text = type.kind == Type::UInt ? std::to_string(static_cast<uint64_t>(value)) : std::to_string(value);
    text += type.bits < 32            ? ""
            : type.kind == Type::UInt ? (type.bits == 64 ? "UL" : "u")
                                      : (type.bits == 64 ? "L" : "");
  }
  const bool needs_cast = type.bits < 32 || (type == kFloat64 && !std::isfinite(expr->float_value));
  if (needs_cast || type == kFloat64) {
    const std::string type_name = preamble.type(type);
    if (needs_cast) return {"(" + type_name + ")" + text, Binding::Prefix};
  }
  return {text, text[0] == '-' ? Binding::Prefix : Binding::Postfix};
}

/// Brings the result of a C operator back to `type`: C widens narrow integers, and emulated halves are floats.
ExprPrinter::Code ExprPrinter::in_type(Type type, Code result) {
  if (type.is_half()) return call(preamble.half(HalfOp::Round, type.lanes), std::move(result));
  if (!is_narrow_scalar(type)) return result;
  return {"(" + preamble.type(type) + ")" + at_least(Binding::Prefix, std::move(result)), Binding::Prefix};
}

ExprPrinter::Code ExprPrinter::infix(const Expr& expr) {
  struct Operator {
    Op op;
    const char* text;
    Binding binding;
  };
  static constexpr Operator kOperators[] = {
      {Op::Add, " + ", Binding::Sum},           {Op::Sub, " - ", Binding::Sum},
      {Op::Mul, " * ", Binding::Product},       {Op::Div, " / ", Binding::Product},
      {Op::Mod, " % ", Binding::Product},       {Op::ShiftLeft, " << ", Binding::Shift},
      {Op::ShiftRight, " >> ", Binding::Shift}, {Op::BitAnd, " & ", Binding::BitAnd},
      {Op::BitOr, " | ", Binding::BitOr},       {Op::BitXor, " ^ ", Binding::BitXor},
      {Op::Equal, " == ", Binding::Equality},   {Op::NotEqual, " != ", Binding::Equality},
      {Op::Less, " < ", Binding::Order},        {Op::LessEqual, " <= ", Binding::Order},
      {Op::Greater, " > ", Binding::Order},     {Op::GreaterEqual, " >= ", Binding::Order},
      {Op::And, " && ", Binding::And},          {Op::Or, " || ", Binding::Or}};
  const Operator& found = *std::ranges::find(kOperators, expr->op, &Operator::op);
  const Binding binding = found.binding;
  const Type operand = expr->args[0]->type;

  // OpenCL widens a scalar beside a vector by itself.
  const bool widens =
      (binding == Binding::Sum || binding == Binding::Product) && (operand.is_float() || operand.bits >= 32);
  const auto side = [&](size_t i) {
    const Expr& arg = expr->args[i];
    Code result =
        code(widens && arg->op == Op::Broadcast && expr->args[1 - i]->op != Op::Broadcast ? arg->args[0] : arg);
    // Where C's order surprises people, brackets stand although it needs none.
    const bool is_bitwise = binding == Binding::Shift || (binding >= Binding::BitOr && binding <= Binding::BitAnd);
    const bool is_unclear = is_bitwise || (binding == Binding::Or && result.binding == Binding::And) ||
                            (is_comparison(expr->op) && result.binding <= Binding::Shift);
    const auto tighter = static_cast<Binding>(static_cast<int>(binding) + 1);
    return at_least(is_unclear ? Binding::Prefix : i == 0 ? binding : tighter, std::move(result));
  };
  std::string left = side(0);
  Code result{std::move(left) + found.text + side(1), binding};
  if (!is_comparison(expr->op)) return in_type(expr->type, std::move(result));
  const bool gives_ints = !operand.is_vector() || operand.bits == 32 || operand.is_bool();
  return gives_ints ? result : call("convert_" + preamble.type(expr->type), std::move(result));
}

ExprPrinter::Code ExprPrinter::convert(Type type, const Expr& value) {
  const Type from = value->type;
  if (type.is_bool()) return code(make(Op::NotEqual, {value, constant(from, 0)}));
  Code operand = code(value);
  if (from.is_bool() && from.is_vector())
    operand = {at_least(Binding::Prefix, std::move(operand)) + " & 1", Binding::BitAnd};
  if (from.is_bool() && !from.is_vector() && type.is_half())
    operand = {"(int)" + at_least(Binding::Prefix, std::move(operand))};
  if (from.is_half() && lacks_half_built_ins()) {
    operand = call(preamble.half(HalfOp::ToFloat, from.lanes), std::move(operand));
    if (type.element() == kFloat32) return operand;
  }
  if (type.is_half()) {
    if (!from.is_float() && lacks_half_built_ins())
      operand = call("convert_float" + lane_suffix(type.lanes), std::move(operand));
    return call(preamble.half(from.element() == kFloat64 ? HalfOp::FromDouble : HalfOp::Convert, type.lanes),
                std::move(operand));
  }
  // C leaves a float that is out of the integer's range undefined.
  if (from.is_float() && type.is_integer()) return call("convert_" + preamble.type(type) + "_sat", std::move(operand));
  if (type.is_vector()) return call("convert_" + preamble.type(type), std::move(operand));
  return {"(" + preamble.type(type) + ")" + at_least(Binding::Prefix, std::move(operand)), Binding::Prefix};
}

ExprPrinter::Code ExprPrinter::reinterpret(Type to, Type from, Code value) {
  if (to == from) return value;
  const auto bits_of = [](Type type) { return type.is_half() ? Type{Type::UInt, 16, type.lanes} : type; };
  if (from.is_half()) value = call(preamble.half(HalfOp::ToBits, from.lanes), std::move(value));
  if (bits_of(to) != bits_of(from)) value = call("as_" + preamble.type(bits_of(to)), std::move(value));
  return to.is_half() ? call(preamble.half(HalfOp::FromBits, to.lanes), std::move(value)) : value;
}

ExprPrinter::Code ExprPrinter::choice(const Expr& expr) {
  const Exprs& args = expr->args;
  const Type type = expr->type;
  Code condition = code(args[0]);
  Code chosen = code(args[1]);
  Code otherwise = code(args[2]);
  if (!args[0]->type.is_vector()) {
    // Clang warns of a bitwise operator that stands bare before a `?`.
    const bool is_bitwise = condition.binding >= Binding::BitOr && condition.binding <= Binding::BitAnd;
    Code result{at_least(is_bitwise ? Binding::Prefix : Binding::Or, std::move(condition)) + " ? " +
                    at_least(Binding::Or, std::move(chosen)) + " : " + otherwise.text,
                Binding::Choice};
    return is_narrow_scalar(type) ? in_type(type, std::move(result)) : result;
  }
  if (type.is_half()) {
    condition = call(preamble.half(HalfOp::Mask, type.lanes), std::move(condition));
  } else if (type.bits != 32 && !type.is_bool()) {
    condition = call("convert_" + preamble.type({Type::Int, type.bits, type.lanes}), std::move(condition));
  }
  return {fmt::format("select({}, {}, {})", otherwise.text, chosen.text, condition.text)};
}

std::string ExprPrinter::mask_lane(const Expr& scalar) {
  return scalar->type.is_bool() ? at_least(Binding::Equality, code(scalar)) + " ? -1 : 0" : print(scalar);
}

ExprPrinter::Code ExprPrinter::vector(const Expr& expr) {
  const Exprs& args = expr->args;
  const auto is_swizzled = [&](const Expr& arg) {
    return arg->op == Op::Lane && equal(arg->args[0], args[0]->args[0]);
  };
  if (expr->op == Op::Vector && std::ranges::all_of(args, is_swizzled)) {
    std::string text = at_least(Binding::Postfix, code(args[0]->args[0])) + ".s";
    for (const Expr& arg : args) text += lane_digit(arg->args[1]->int_value);
    return {text};
  }
  std::string text = "(" + preamble.type(expr->type) + ")(";
  for (const Expr& arg : args) text += mask_lane(arg) + (&arg == &args.back() ? ")" : ", ");
  return {text, Binding::Prefix};
}

ExprPrinter::Code ExprPrinter::built_in(const std::string& function, const Expr& expr) {
  std::string text = function + "(";
  for (const Expr& arg : expr->args) text += print(arg) + (&arg == &expr->args.back() ? ")" : ", ");
  return {text};
}

ExprPrinter::Code ExprPrinter::sub_group_operation(const Expr& expr) {
  const SubGroupSpelling spelling = spell_sub_group_call(expr, options_.target);
  preamble.define(spelling.text, spelling.definition);
  return spelling.takes_operands ? built_in(spelling.text, expr) : Code{spelling.text};
}

ExprPrinter::Code ExprPrinter::code(const Expr& expr) {
  const Exprs& args = expr->args;
  const Type type = expr->type;
  if (lacks_half_built_ins() && needs_half_built_in(expr)) return code(through_floats(expr));
  switch (expr->op) {
    case Op::Const: return literal(expr);
    case Op::Var: return {name(expr->var)};
    case Op::Load: return expr->memory->scope == Scope::Texture ? read_image(expr) : load(expr);
    case Op::Atomic: return atomic(expr);
    case Op::Cast: return convert(type, args[0]);
    case Op::Reinterpret: return reinterpret(type, args[0]->type, code(args[0]));
    case Op::Div:
    case Op::Mod:
      if (expr->int_value == kSmallDivision)
        return call(preamble.small_division(expr->op, args[1]->int_value, kSmallDividendBits), code(args[0]));
      return expr->op == Op::Mod && type.is_float() ? built_in("fmod", expr) : infix(expr);
    case Op::FloorDiv:
    case Op::FloorMod: return built_in(preamble.floor_division(expr->op, type), expr);
    case Op::Min: return built_in(type.is_float() ? "fmin" : "min", expr);
    case Op::Max: return built_in(type.is_float() ? "fmax" : "max", expr);
    case Op::Not: return {"!" + at_least(Binding::Prefix, code(args[0])), Binding::Prefix};
    case Op::BitNot: return in_type(type, {"~" + at_least(Binding::Prefix, code(args[0])), Binding::Prefix});
    case Op::Select:
    case Op::IfThenElse: return choice(expr);
    case Op::Broadcast:
    case Op::Vector: return vector(expr);
    case Op::Lane: {
      const std::string text = at_least(Binding::Postfix, code(args[0])) + ".s" + lane_digit(args[1]->int_value);
      return type.is_bool() ? Code{text + " != 0", Binding::Equality} : Code{text};
    }
    case Op::Call: {
      if (as_sub_group_op(expr)) return sub_group_operation(expr);
      Code result = built_in(std::string(expr->intrinsic->opencl), expr);
      return type.is_half() ? in_type(type, std::move(result)) : result;
    }
    default: return infix(expr);
  }
}

}  // namespace tir2cl::codegen
