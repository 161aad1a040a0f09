#include "frontend/script/expressions.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "frontend/limits.h"
#include "frontend/script/buffers.h"
#include "frontend/script/functions.h"
#include "frontend/script/handlers.h"
#include "frontend/script/suggest.h"
#include "frontend/script/threads.h"
#include "frontend/script/typing.h"
#include "ir/fold.h"
#include "ir/intrinsic.h"

namespace tir2cl::frontend {
namespace {

Value read_number(const Node& node) {
  std::string digits(node.text);
  std::erase(digits, '_');
  const char* const end = digits.data() + digits.size();
  if (node.kind == Node::Integer) {
    const int radix = digits.size() > 2 && digits[0] == '0' ? digits[1] | ' ' : 0;
    const int base = radix == 'x' ? 16 : radix == 'o' ? 8 : radix == 'b' ? 2 : 10;
    uint64_t value = 0;
    const auto [stop, error] = std::from_chars(digits.data() + (base == 10 ? 0 : 2), end, value, base);
    if (stop == end && error == std::errc()) {
      const auto wrapped = static_cast<int64_t>(value);
      return wrapped >= 0 ? Value(wrapped) : Value(ir::constant({Type::UInt, 64}, wrapped));
    }
  }
  double value = 0;
  const auto [stop, error] = std::from_chars(digits.data(), end, value);
  if (stop == end && error == std::errc()) return value;
  throw ProgramError(node.location, fmt::format("`{}` is not a number that Python can hold", node.text),
                     node.text.ends_with('f') ? "write `T.float32(...)` in place of a suffix" : "");
}

std::string read_string(const Node& node) {
  if (node.text.size() <= kMaxValueBytes) return string_value(node.text);
  throw ProgramError(node.location, fmt::format("this string is too long: the limit is {} bytes", kMaxValueBytes));
}

Values read_list(Context& context, const Node& node) {
  Values values = evaluate_all(context, node.children);
  const auto is_list = [](const Value& value) { return value.as<Values>() != nullptr; };
  if (values.size() <= kMaxListLength && std::ranges::none_of(values, is_list)) return values;
  throw ProgramError(node.location,
                     fmt::format("a list here may hold at most {} entries, and no list", kMaxListLength));
}

/// The value of `name = text` in the script around the function.
Value read_constant(Context& context, const Node& name, std::string_view text) {
  if (contains(text, "TypeVar(")) return context.declare_variable(name.text, ir::kInt64);
  const Override depth(context.constant_depth, context.constant_depth + 1);
  if (context.constant_depth > kMaxCallDepth) throw ProgramError(name.location, "it depends on itself");
  // It means what it meant in the script, whatever names the function has.
  const Override names(context.names, Names());
  const Override target(context.target, nullptr);
  try {
    return evaluate(context, context.parse(std::string(text), name.location));
  } catch (const ProgramError& error) {
    if (context.constant_depth > 1) throw;
    throw ProgramError(name.location,
                       fmt::format("cannot work out the value that the script gives `{}`: {}", name.text, error.what()),
                       "write the value here, or give the text of `func.script()`");
  }
}

/// A name that the function does not define may be one of the script around it.
Value read_global(Context& context, const Node& node) {
  if (node.text == "True" || node.text == "False") return ir::boolean(node.text == "True");
  if (node.text == "None") return {};
  if (node.text == "metadata") {
    throw ProgramError(node.location, "the printer put this value in `metadata`, and not in the text",
                       "print with `show_meta=True` to see what it is, and write it here in its place");
  }
  const auto& constants = context.script.outline.constants;
  if (const auto found = constants.find(node.text); found != constants.end() && !found->second.empty()) {
    if (!context.constants.contains(node.text))
      context.constants.emplace(node.text, read_constant(context, node, found->second));
    return context.constants.at(node.text);
  }
  if (!context.implicit_type) throw context.names.unknown(node);
  Value size = context.declare_variable(node.text, *context.implicit_type);
  context.names.bind(node.text, size);
  return size;
}

Value look_up(Context& context, const Node& node) {
  const Value* value = context.names.find(node.text);
  if (value == nullptr) return read_global(context, node);
  if (value->as<Poison>() != nullptr) throw AlreadyReported{};
  return *value;
}

Value read_name(Context& context, const Node& node) {
  Value value = look_up(context, node);
  if (const auto* thread = value.as<ThreadName>()) return thread_index(context, thread->tag, node);
  if (const auto* view = value.as<View>(); view != nullptr && (*view)->form == Buffer::Scalar) {
    return load(locate(context, **view, {}, node.location));
  }
  return value;
}

Op operator_of(Symbol symbol) {
  // clang-format off
  switch (symbol) {
    case Symbol::Plus: return Op::Add;
    case Symbol::Minus: return Op::Sub;
    case Symbol::Star: return Op::Mul;
    case Symbol::Slash: return Op::Div;
    case Symbol::SlashSlash: return Op::FloorDiv;
    case Symbol::Percent: return Op::FloorMod;
    case Symbol::ShiftLeft: return Op::ShiftLeft;
    case Symbol::ShiftRight: return Op::ShiftRight;
    case Symbol::Ampersand: return Op::BitAnd;
    case Symbol::Bar: return Op::BitOr;
    case Symbol::Caret: return Op::BitXor;
    case Symbol::Less: return Op::Less;
    case Symbol::LessEqual: return Op::LessEqual;
    case Symbol::Greater: return Op::Greater;
    case Symbol::GreaterEqual: return Op::GreaterEqual;
    case Symbol::Equal: return Op::Equal;
    case Symbol::NotEqual: return Op::NotEqual;
    case Symbol::And: return Op::And;
    case Symbol::Or: return Op::Or;
    default: return Op::Call;
  }
  // clang-format on
}

double literal_value(const Value& literal) {
  return literal.as<double>() != nullptr ? *literal.as<double>() : static_cast<double>(*literal.as<int64_t>());
}

/// Arithmetic on two bare numbers is Python's, and gives a bare number. `Op::Call` stands for a power.
std::optional<Value> fold_literals(const Context& context, Op op, const Value& left, const Value& right) {
  const double a = literal_value(left);
  const double b = literal_value(right);
  const double real = op == Op::Add         ? a + b
                      : op == Op::Sub       ? a - b
                      : op == Op::Mul       ? a * b
                      : op == Op::Div       ? a / b
                      : op == Op::ShiftLeft ? a * std::exp2(b)
                      : op == Op::Call      ? std::pow(a, b)
                                            : 0;
  const bool are_integers = left.as<int64_t>() != nullptr && right.as<int64_t>() != nullptr;
  if (!are_integers || (op == Op::Div && !context.unit->is_legacy) || !(std::fabs(real) < 0x1p63)) {
    return op <= Op::Div || op == Op::Call || real != 0 ? std::optional<Value>(real) : std::nullopt;
  }
  if (op == Op::Call) return b >= 0 ? Value(static_cast<int64_t>(real)) : Value(real);
  if (op > Op::BitXor) return std::nullopt;
  return ir::fold(op, ir::kInt64, *left.as<int64_t>(), *right.as<int64_t>());
}

Value read_binary(Context& context, const Node& node) {
  const Value left = evaluate(context, node[0]);
  const bool is_lazy = node.op == Symbol::And || node.op == Symbol::Or;
  const Value right = is_lazy ? evaluate_lazily(context, node[1]) : evaluate(context, node[1]);
  // TVM prints `(a < b) == c` without brackets, and then `c` is a bool. Otherwise a person wrote Python's chain.
  if (is_comparison(node.op) && is_comparison(node[0].op) && !node[0].in_parentheses &&
      !to_expr(right, node[1].location)->type.is_bool()) {
    const Expr second = operate(operator_of(node.op), evaluate_lazily(context, node[0][1]), right, node.location);
    return operate(Op::And, left, second, node.location);
  }
  if (!left.is_number()) throw mismatch(node[0].location, "a number", left);
  if (!right.is_number()) throw mismatch(node[1].location, "a number", right);
  return evaluate_operator(context, node.op, left, right, node.location);
}

Value read_unary(Context& context, const Node& node) {
  const Value value = evaluate(context, node[0]);
  if (node.op == Symbol::Not) return ir::make(Op::Not, {to_condition(value, node.location)}, node.location);
  if (node.op == Symbol::Tilde) return invert(value, node.location);
  if (node.op == Symbol::Plus) return evaluate_operator(context, Symbol::Star, value, int64_t{1}, node.location);
  // The least int64 is the negation of a number that only a uint64 holds.
  if (node[0].kind == Node::Integer && node[0].text == "9223372036854775808") return INT64_MIN;
  const Expr* expr = value.as<Expr>();
  if (expr != nullptr && (*expr)->type.kind == Type::UInt) return operate(Op::Sub, int64_t{0}, value, node.location);
  return evaluate_operator(context, Symbol::Star, value, int64_t{-1}, node.location);
}

[[noreturn]] void refuse_name(const Node& node, const std::string& name) {
  if (name.find("int") <= 1 || name.find("float") <= 1) named_type(name, node.location);
  std::vector<std::string_view> known = builtin_names();
  for (const ir::Intrinsic& intrinsic : ir::intrinsics()) known.push_back(intrinsic.name);
  known.insert(known.end(), {"bool", "int32", "int64", "uint32", "float16", "float32"});
  throw ProgramError(node.location, fmt::format("`{}` is not a function that tir2cl knows", node.source),
                     suggest(name, known, node.source.substr(0, node.source.size() - name.size())));
}

Value call_builtin(Context& context, const Node& node, const std::string& name) {
  const Signature* signature = find_builtin(name);
  if (signature == nullptr) {
    signature = ir::parse_type(name)                  ? find_builtin("int32")
                : ir::find_intrinsic(name) != nullptr ? find_builtin("exp")
                                                      : nullptr;
  }
  if (signature == nullptr) refuse_name(node[0], name);
  const Builtin::Place place = signature->builtin->place;
  const bool heads_loop = context.root == &node && context.statement->kind == Statement::For;
  if (place == Builtin::Loop && !heads_loop) {
    throw ProgramError(node.location, fmt::format("`{}` can only be what a `for` runs over", node[0].source));
  }
  const Call call(context, node, name, *signature);
  if (place == Builtin::Statement) call.require_root();
  return signature->builtin->evaluate(call);
}

Value read_call(Context& context, const Node& node) {
  const Node& callee = node[0];
  if (const std::string name = dialect_name(context, callee); !name.empty()) return call_builtin(context, node, name);
  const bool is_member = callee.kind == Node::Attribute;
  if (!is_member || (callee[0].kind == Node::Name && context.names.find(callee[0].text) == nullptr)) {
    if (const Unit* unit = context.script.find(*context.unit, callee.text)) {
      return inline_call(context, *unit, node, node.children.subspan(1));
    }
    constexpr std::string_view kPythonNames[] = {"range", "min", "max", "abs", "float"};
    if (!is_member && std::ranges::count(kPythonNames, callee.text) != 0) {
      return call_builtin(context, node, callee.text == "float" ? "float32" : std::string(callee.text));
    }
    const bool is_known = find_builtin(callee.text) != nullptr || ir::find_intrinsic(callee.text) != nullptr;
    throw ProgramError(callee.location, fmt::format("`{}` is not a function of this module", callee.source),
                       is_known ? fmt::format("did you mean `{}.{}`?", context.unit->source.prefix, callee.text)
                                : "give the whole module, with the functions that it calls");
  }
  const std::string method = fmt::format(".{}", callee.text);
  if (find_builtin(method) == nullptr) {
    throw ProgramError(callee.location, fmt::format("there is no method `{}`", callee.text),
                       suggest(method, builtin_names()));
  }
  return call_builtin(context, node, method);
}

Value read_attribute(Context& context, const Node& node) {
  if (const std::string name = dialect_name(context, node); !name.empty()) {
    if (name == "handle") return new_pointer({}, {});
    if (name == "let") return {};
    if (const auto type = ir::parse_type(name)) return *type;
    if (find_builtin(name) == nullptr) refuse_name(node, name);
    throw ProgramError(node.location, fmt::format("`{}` needs its arguments", node.source));
  }
  return buffer_member(evaluate_buffer(context, node[0]), node);
}

Value read_index(Context& context, const Node& node) {
  const Nodes subscripts = node.children.subspan(1);
  // Types have their arguments in square brackets in 0.11, and `T.let` has from 0.25.
  if (const std::string name = dialect_name(context, node[0]); !name.empty()) {
    if (name == "let" && subscripts.size() == 1) return evaluate(context, node[1]);
    if (name != "Buffer" && name != "Ptr") refuse_name(node[0], name);
    return call_builtin(context, node, name);
  }
  const Value base = node[0].kind == Node::Name ? look_up(context, node[0]) : evaluate(context, node[0]);
  if (const auto* view = base.as<View>()) return load(locate(context, **view, subscripts, node.location));
  if (subscripts.size() != 1) throw mismatch(node[0].location, "a buffer", base);
  if (const auto* list = base.as<Values>()) {
    const int64_t index = evaluate_constant(context, node[1]);
    if (index < -std::ssize(*list) || index >= std::ssize(*list)) {
      throw ProgramError(node.location, fmt::format("entry {} is outside a list of {}", index, list->size()));
    }
    return (*list)[index < 0 ? index + std::ssize(*list) : index];
  }
  const Expr* vector = base.as<Expr>();
  if (vector == nullptr || !(*vector)->type.is_vector()) throw mismatch(node[0].location, "a buffer", base);
  return take_lane(*vector, evaluate_integer(context, node[1]), node.location);
}

}  // namespace

std::string dialect_name(const Context& context, const Node& node) {
  if (node.kind != Node::Attribute) return {};
  const Node& base = node[0];
  if (base.kind == Node::Attribute) {
    const std::string outer = dialect_name(context, base);
    if (outer.empty()) return {};
    const bool is_package = outer == "script" || outer == "tir" || outer == "tirx" || outer == "opencl";
    return is_package ? std::string(node.text) : fmt::format("{}.{}", outer, node.text);
  }
  if (!base.is_name(context.unit->source.prefix) && !base.is_name("T") && !base.is_name("tvm")) return {};
  // A tensor may be named `T` too.
  const bool is_member = (node.text == "data" || node.text == "view") && context.names.find(base.text) != nullptr;
  return is_member ? std::string() : std::string(node.text);
}

Value evaluate(Context& context, const Node& node) {
  switch (node.kind) {
    case Node::Name: return read_name(context, node);
    case Node::Integer:
    case Node::Float: return read_number(node);
    case Node::String: return read_string(node);
    case Node::Attribute: return read_attribute(context, node);
    case Node::Call: return read_call(context, node);
    case Node::Index: return read_index(context, node);
    case Node::List: return read_list(context, node);
    case Node::Unary: return read_unary(context, node);
    case Node::Binary: return read_binary(context, node);
    case Node::Conditional: return evaluate_choice(context, Op::IfThenElse, node[0], node[1], node[2], node.location);
    default: throw ProgramError(node.location, "expected a value here");
  }
}

Values evaluate_all(Context& context, Nodes nodes) {
  Values values;
  values.reserve(nodes.size());
  for (const Node* node : nodes) values.push_back(evaluate(context, *node));
  return values;
}

Value evaluate_lazily(Context& context, const Node& node) {
  const Override conditional(context.is_conditional, true);
  return evaluate(context, node);
}

Expr evaluate_choice(Context& context, Op op, const Node& condition, const Node& a, const Node& b, Location location) {
  Expr test = to_condition(evaluate(context, condition), condition.location);
  Exprs args = unify(std::array{evaluate_lazily(context, a), evaluate_lazily(context, b)}, location);
  if (test->type.is_vector()) {
    op = Op::Select;
    for (Expr& arg : args) arg = cast_to(arg->type.with_lanes(test->type.lanes), arg, location);
  }
  return ir::make(op, {std::move(test), std::move(args[0]), std::move(args[1])}, location);
}

Value evaluate_operator(const Context& context, Symbol op, const Value& left, const Value& right, Location location) {
  if (left.is_literal() && right.is_literal()) {
    if (auto folded = fold_literals(context, operator_of(op), left, right)) return std::move(*folded);
  }
  if (op == Symbol::Power) return apply_intrinsic(*ir::find_intrinsic("pow"), {left, right}, location);
  Expr result = operate(operator_of(op), left, right, location);
  if (op == Symbol::Slash && !result->type.is_float() && !context.unit->is_legacy) {
    throw ProgramError(location, "`/` divides floats, but both operands are integers",
                       "write `//` to round down, `T.Div(a, b)` to truncate, or cast one operand to a float");
  }
  return result;
}

Expr evaluate_expr(Context& context, const Node& node) { return to_expr(evaluate(context, node), node.location); }

Expr evaluate_integer(Context& context, const Node& node) { return to_integer(evaluate(context, node), node.location); }

int64_t evaluate_constant(Context& context, const Node& node) {
  return to_constant(evaluate(context, node), node.location);
}

std::string evaluate_string(Context& context, const Node& node) {
  const Value value = evaluate(context, node);
  if (value.as<std::string>() == nullptr) throw mismatch(node.location, "a string", value);
  return *value.as<std::string>();
}

Type evaluate_type(Context& context, const Node& node) {
  const Value value = evaluate(context, node);
  if (const auto* name = value.as<std::string>()) return named_type(*name, node.location);
  if (value.as<Type>() == nullptr) throw mismatch(node.location, "a type, such as `\"float32\"`", value);
  return *value.as<Type>();
}

View evaluate_buffer(Context& context, const Node& node) {
  const Value value = node.kind == Node::Name ? look_up(context, node) : evaluate(context, node);
  if (value.as<View>() == nullptr) throw mismatch(node.location, "a buffer", value);
  return *value.as<View>();
}

}  // namespace tir2cl::frontend
