#include "ir/print/expr_printer.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "ir/build.h"
#include "ir/intrinsic.h"

namespace tir2cl::ir {
namespace {

/// Python's, loosest first.
enum Precedence : uint8_t { kAny, kOr, kAnd, kNot, kCompare, kSum, kProduct };

struct Spelling {
  const char* function = nullptr;
  const char* infix = nullptr;
  Precedence precedence = kAny;
};

Spelling spelling(const ExprNode& node) {
  switch (node.op) {
    case Op::Add: return {"T.Add(", " + ", kSum};
    case Op::Sub: return {"T.Sub(", " - ", kSum};
    case Op::Mul: return {"T.Mul(", " * ", kProduct};
    case Op::Div: return {"T.Div(", node.type.is_float() ? " / " : nullptr, kProduct};
    case Op::Mod: return {"T.truncmod("};
    case Op::FloorDiv: return {"T.FloorDiv(", " // ", kProduct};
    case Op::FloorMod: return {"T.FloorMod(", " % ", kProduct};
    case Op::Min: return {"T.min("};
    case Op::Max: return {"T.max("};
    case Op::ShiftLeft: return {"T.shift_left("};
    case Op::ShiftRight: return {"T.shift_right("};
    case Op::BitAnd: return {"T.bitwise_and("};
    case Op::BitOr: return {"T.bitwise_or("};
    case Op::BitXor: return {"T.bitwise_xor("};
    case Op::BitNot: return {"T.bitwise_not("};
    case Op::Equal: return {"T.EQ(", " == ", kCompare};
    case Op::NotEqual: return {"T.NE(", " != ", kCompare};
    case Op::Less: return {"T.LT(", " < ", kCompare};
    case Op::LessEqual: return {"T.LE(", " <= ", kCompare};
    case Op::Greater: return {"T.GT(", " > ", kCompare};
    case Op::GreaterEqual: return {"T.GE(", " >= ", kCompare};
    case Op::And: return {"T.And(", " and ", kAnd};
    case Op::Or: return {"T.Or(", " or ", kOr};
    case Op::Select: return {"T.Select("};
    case Op::IfThenElse: return {"T.if_then_else("};
    default: return {};
  }
}

std::string float_text(Type type, double value) {
  if (!std::isfinite(value)) return fmt::format("\"{}\"", value);
  // The shortest text of a float is read as a double and rounded again, which can give its neighbour.
  std::string text = fmt::format("{}", static_cast<float>(value));
  double read = 0;
  std::from_chars(text.data(), text.data() + text.size(), read);
  if (round_to(type, read) != value) text = fmt::format("{}", value);
  return text.find_first_of(".e") == std::string::npos ? text + ".0" : text;
}

std::string constant_text(const ExprNode& node) {
  if (node.type == kInt32) return std::to_string(node.int_value);
  const std::string value = node.type.is_float()           ? float_text(node.type, node.float_value)
                            : node.type.is_bool()          ? (node.int_value != 0 ? "True" : "False")
                            : node.type.kind == Type::UInt ? std::to_string(static_cast<uint64_t>(node.int_value))
                                                           : std::to_string(node.int_value);
  return fmt::format("T.{}({})", to_string(node.type), value);
}

std::string identifier(std::string name) {
  static const std::unordered_set<std::string_view> kReserved = {
      "T",    "I",   "True", "False", "None",   "and", "as", "assert", "break", "class",  "continue", "def",   "elif",
      "else", "for", "if",   "in",    "lambda", "not", "or", "pass",   "range", "return", "tvm",      "while", "with"};
  const auto is_digit = [](char c) { return c >= '0' && c <= '9'; };
  std::ranges::replace_if(
      name, [&](char c) { return (c & 0x80) == 0 && !is_digit(c) && ((c | ' ') < 'a' || (c | ' ') > 'z'); }, '_');
  if (name.empty() || is_digit(name[0])) name.insert(name.begin(), 'v');
  return kReserved.contains(name) ? name + "_" : name;
}

}  // namespace

const std::string& ExprPrinter::name_of(Key key, const std::string& hint) {
  const auto [entry, is_new] = names_.try_emplace(key);
  if (!is_new) return entry->second;
  const std::string base = identifier(hint);
  for (entry->second = base; !taken_.insert(entry->second).second;)
    entry->second = fmt::format("{}_{}", base, ++next_suffix_[base]);
  log_.push_back(key);
  return entry->second;
}

const std::string& ExprPrinter::alias_name(const Memory& memory, Type type) {
  return name_of(
      {memory.get(), type.kind << 8 | type.bits},
      fmt::format("{}_{}", name(memory), type.element() == memory->type ? "flat" : to_string(type.element())));
}

void ExprPrinter::leave_scope(size_t mark) {
  for (; log_.size() > mark; log_.pop_back()) taken_.erase(names_.extract(log_.back()).mapped());
}

bool ExprPrinter::needs_alias(const Memory& memory, const Exprs& indices, Type type) {
  if (indices.size() != 1) return false;
  const bool is_only_element = memory->shape.empty() && equal(indices[0], int32(0));
  return type.element() != memory->type || (memory->shape.size() != 1 && !is_only_element);
}

std::string ExprPrinter::text(const Expr& expr) {
  std::string out;
  write(expr, kAny, out);
  return out;
}

std::string ExprPrinter::list(const Exprs& exprs) {
  std::string out;
  write_call("", exprs, "", out);
  return out;
}

std::string ExprPrinter::subscript(const Expr& index) {
  // A slice writes its start twice, so a start that holds subscripts of its own keeps the longer form.
  const int64_t stride = index->op == Op::Ramp ? as_int(index->args[1]).value_or(0) : 0;
  const bool is_wide = index->type.kind == Type::Int && index->type.bits >= 32;
  if (stride == 0 || stride != static_cast<int16_t>(stride) || !is_wide || index->reads_memory) return text(index);
  const Expr& base = index->args[0];
  const int64_t span = stride * index->type.lanes;
  std::string start;
  write(base, kSum, start);
  const bool is_small = base->op == Op::Const && std::abs(base->int_value / 2) < INT32_MAX / 4;
  if (base->op == Op::Const && !is_small) return text(index);
  const std::string stop = is_small ? text(base + span) : fmt::format("{} + {}", start, span);
  return stride == 1 ? fmt::format("{}:{}", start, stop) : fmt::format("{}:{}:{}", start, stop, stride);
}

std::string ExprPrinter::element(const Memory& memory, const Exprs& indices, Type type) {
  const bool is_aliased = needs_alias(memory, indices, type);
  std::string out = is_aliased ? alias_name(memory, type) : name(memory);
  if (!is_aliased && memory->shape.empty()) return out + "[()]";
  for (const Expr& index : indices) out += (&index == indices.data() ? "[" : ", ") + subscript(index);
  return out + "]";
}

std::string ExprPrinter::texel(const Memory& memory, const Exprs& indices) {
  std::string out = name(memory) + ".data, ";
  write_call("", std::span(indices).first(memory->image.is_array ? 3 : 2), "", out);
  return memory->image.is_array ? fmt::format("{}, {}", out, memory->image.lanes * memory->type.bits) : out;
}

std::string ExprPrinter::texture_load(const Expr& expr) {
  // In the place of TVM's argument, any ramp would mean the whole texel of a 2D image.
  const Expr& channel = expr->args[3];
  const bool is_partial = !expr->memory->image.is_array && channel->op == Op::Ramp &&
                          !equal(channel, dense(constant(channel->type.element(), 0), 4));
  const std::string place = texel(expr->memory, expr->args);
  return fmt::format("T.texture2d_load({}, {}{})", place, is_partial ? "channel=" : "", text(channel));
}

std::string ExprPrinter::atomic(const Expr& expr) {
  static constexpr const char* kNames[] = {"add", "sub", "min", "max", "and", "or", "xor", "xchg", "cmpxchg"};
  const std::string place = element(expr->memory, {expr->args[0]}, expr->type);
  return fmt::format(R"(T.call_extern("{}", "atomic_{}", T.address_of({}), {}))", to_string(expr->type),
                     kNames[expr->int_value], place, list({expr->args.rbegin(), expr->args.rend() - 1}));
}

void ExprPrinter::write_call(std::string_view head, std::span<const Expr> args, std::string_view tail,
                             std::string& out) {
  out += head;
  for (const Expr& arg : args) {
    if (&arg != args.data()) out += ", ";
    write(arg, kAny, out);
  }
  out += tail;
}

void ExprPrinter::write(const Expr& expr, int context, std::string& out) {
  const Exprs& args = expr->args;
  const auto [function, infix, own] = spelling(*expr);
  // Python would work out an operator between two bare numbers.
  const bool is_infix = infix != nullptr && (args[0]->op != Op::Const || args[1]->op != Op::Const);
  if (!is_infix && expr->op != Op::Not)
    return function != nullptr ? write_call(function, args, ")", out) : write_other(expr, out);
  const bool needs_brackets = (is_infix ? own : kNot) < context;
  if (needs_brackets) out += '(';
  if (is_infix) write(args[0], own == kCompare ? own + 1 : own, out);
  out += is_infix ? infix : "not ";
  write(args.back(), is_infix ? own + 1 : kProduct + 1, out);
  if (needs_brackets) out += ')';
}

void ExprPrinter::write_other(const Expr& expr, std::string& out) {
  const Exprs& args = expr->args;
  const auto typed = [&](const char* function) {
    return fmt::format("T.{}(\"{}\", ", function, to_string(expr->type));
  };
  switch (expr->op) {
    case Op::Const: out += constant_text(*expr); return;
    case Op::Var: out += name(expr->var); return;
    case Op::Load:
      out += expr->memory->scope == Scope::Texture ? texture_load(expr) : element(expr->memory, args, expr->type);
      return;
    case Op::Atomic: out += atomic(expr); return;
    case Op::Cast: return write_call(typed("Cast"), args, ")", out);
    case Op::Reinterpret: return write_call(typed("reinterpret"), args, ")", out);
    case Op::Ramp: return write_call("T.Ramp(", args, fmt::format(", {})", expr->type.lanes), out);
    case Op::Broadcast: return write_call("T.Broadcast(", args, fmt::format(", {})", expr->type.lanes), out);
    case Op::Lane:
      write_call("T.Shuffle([", std::span(args).first(1), "], ", out);
      return write_call("[", std::span(args).last(1), "])", out);
    case Op::Vector: {
      std::string order;
      for (int lane = 0; lane < expr->type.lanes; ++lane) order += fmt::format("{}{}", lane == 0 ? "" : ", ", lane);
      return write_call("T.Shuffle([", args, fmt::format("], [{}])", order), out);
    }
    default:
      // What `T.round` does with a tie depends on the release.
      return write_call(expr->intrinsic->name == "round" ? typed("call_pure_extern") + "\"round\", "
                                                         : fmt::format("T.{}(", expr->intrinsic->name),
                        args, ")", out);
  }
}

}  // namespace tir2cl::ir
