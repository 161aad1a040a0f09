// Builtins that only compute: literals, casts, operators and vectors.

#include <fmt/core.h>

#include <cmath>
#include <limits>

#include "frontend/script/expressions.h"
#include "frontend/script/handlers.h"
#include "frontend/script/statements.h"
#include "frontend/script/typing.h"
#include "ir/build.h"

namespace tir2cl::frontend {
namespace {

/// The operands of a call whose result type comes first, or last as a keyword, or not at all.
Nodes operands(const Call& call, size_t count) {
  const bool has_type = !call.rest().empty() && call.rest()[0]->kind == Node::String;
  call.require_rest(count + (has_type ? 1 : 0));
  return call.rest().last(count);
}

void append_lanes(const Expr& vector, Exprs& lanes) {
  for (int lane = 0; lane < vector->type.lanes; ++lane) lanes.push_back(ir::lane_of(vector, lane));
}

Expr join(const Exprs& lanes, Location location) {
  if (checked_lanes(std::ssize(lanes), location) == 1) return lanes[0];
  return ir::make(Op::Vector, unify(Values(lanes.begin(), lanes.end()), location), location);
}

Expr vector_operand(const Call& call, const Node& node) {
  Expr vector = evaluate_expr(call.context, node);
  if (!vector->type.is_vector()) throw mismatch(node.location, "a vector", vector);
  return vector;
}

/// Evaluates `body` with the names in `bindings` standing for their values.
Value substitute(Context& context, std::span<const std::pair<const Node*, const Node*>> bindings, const Node& body) {
  const NameScope scope(context.names);
  for (const auto& [name, value] : bindings) {
    if (name == nullptr || value == nullptr || name->kind != Node::Name) {
      throw ProgramError(body.location, "expected `where={name: value}` after this");
    }
    const ir::Var declared = context.unbound_variable(name->text);
    const Expr expr = evaluate_expr(context, *value);
    context.names.bind(name->text, declared ? convert(declared->type, expr, value->location) : expr);
  }
  return evaluate_expr(context, body);
}

}  // namespace

Value typed_value(const Call& call) {
  const Type type = named_type(call.name, call.node.location);
  const Node* argument = call.find("expr");
  if (argument == nullptr) return declare_named(call, type);
  const Value value = evaluate(call.context, *argument);
  if (type.is_float()) {
    if (const auto* text = value.as<std::string>())
      return ir::float_constant(type, quoted_float(*text, argument->location));
    // Up to 0.17 a whole float prints as an integer, and so does negative zero.
    if (argument->source == "-0") return ir::float_constant(type, -0.0);
  } else if (const auto* integer = value.as<int64_t>(); integer != nullptr && !type.is_bool()) {
    if (ir::wrap(type, *integer) != *integer) call.fail(fmt::format("{} does not fit in `{}`", *integer, call.name));
    return ir::constant(type, *integer);
  }
  return cast_to(type, value, argument->location);
}

Value declare_var(const Call& call) {
  return call.string("dtype") == "handle" ? declare_handle(call) : declare_named(call, call.type("dtype"));
}

Value type_annotation(const Call& call) { return call.type("dtype"); }

Value type_limit(const Call& call) {
  const Type type = call.type("dtype");
  const bool is_least = call.name == "min_value";
  if (type.is_float()) {
    const double largest = call.name == "infinity" ? HUGE_VAL
                           : type.bits == 16       ? 65504
                           : type.bits == 32       ? std::numeric_limits<float>::max()
                                                   : std::numeric_limits<double>::max();
    return ir::float_constant(type, is_least ? -largest : largest);
  }
  if (call.name == "infinity") throw mismatch(call.node.location, "a float type", ir::constant(type, 0));
  const int64_t least = type.kind == Type::Int ? INT64_MIN >> (64 - type.bits) : 0;
  return ir::constant(type, is_least ? least : ~least);
}

Value large_unsigned(const Call& call) {
  const auto bits = static_cast<uint64_t>(call.constant("high")) << 32 | static_cast<uint32_t>(call.constant("low"));
  return ir::constant({Type::UInt, 64}, static_cast<int64_t>(bits));
}

Value binary_operator(const Call& call) {
  const auto op = static_cast<Op>(call.variant);
  const Value a = call.value("a");
  const Value b = op == Op::And || op == Op::Or ? evaluate_lazily(call.context, call["b"]) : call.value("b");
  return operate(op, a, b, call.node.location);
}

Expr invert(const Value& value, Location location) {
  const Expr operand = to_expr(value, location);
  if (operand->type.is_float()) throw mismatch(location, "an integer", value);
  return ir::make(operand->type.is_bool() ? Op::Not : Op::BitNot, {operand}, location);
}

Value unary_operator(const Call& call) {
  const Location location = call.node.location;
  return invert(static_cast<Op>(call.variant) == Op::Not ? to_condition(call.value("a"), location) : call.expr("a"),
                location);
}

Value ceiling_division(const Call& call) {
  const Expr a = call.integer("a");
  const Expr b = call.integer("b");
  return operate(Op::FloorDiv, a + (b - 1), b, call.node.location);
}

Value choice(const Call& call) {
  return evaluate_choice(call.context, static_cast<Op>(call.variant), call["condition"], call["true_value"],
                         call["false_value"], call.node.location);
}

Value first_argument(const Call& call) { return call.value("value"); }

Value cast_value(const Call& call) {
  const Node& operand = call.name == ".astype" ? call.node[0][0] : call["value"];
  const Value value = evaluate(call.context, operand);
  const Type type = call.type("dtype");
  // An integer literal is a typed operand here, as TVM prints it, but a float loses no bits on the way.
  const bool is_typed = value.as<int64_t>() != nullptr && call.name != "const" && !call.name.ends_with("Imm");
  return cast_to(type, is_typed ? to_expr(value, operand.location) : value, call.node.location);
}

Value reinterpret_value(const Call& call) {
  const bool has_keyword = call.find("dtype") != nullptr;
  call.require_rest(has_keyword ? 1 : 2);
  Value value = evaluate(call.context, *call.rest().back());
  // A pointer's own type does not matter: that of the buffer over it does.
  if (value.as<View>() != nullptr) return value;
  const Expr operand = to_expr(value, call.rest().back()->location);
  const Type type = evaluate_type(call.context, has_keyword ? call["dtype"] : *call.rest()[0]);
  return reinterpret_as(type, operand, call.node.location);
}

Value make_ramp(const Call& call) {
  const Exprs parts = unify(std::array{call.value("base"), call.value("stride")}, call.node.location);
  const Expr base = to_integer(parts[0], call.node.location);
  const int lanes = checked_lanes(call.constant("lanes"), call["lanes"].location);
  return lanes == 1 ? base : ir::ramp(base, parts[1], lanes);
}

Value make_broadcast(const Call& call) {
  const Expr value = call.expr("value");
  const int lanes = checked_lanes(call.constant("lanes"), call["lanes"].location);
  if (value->type.is_vector()) throw mismatch(call["value"].location, "a scalar", value);
  return ir::broadcast(value, lanes);
}

Expr take_lane(const Expr& vector, const Expr& lane, Location location) {
  if (const auto known = ir::as_int(lane); known && (*known < 0 || *known >= vector->type.lanes)) {
    throw ProgramError(location, fmt::format("lane {} is outside a `{}`", *known, to_string(vector->type)));
  }
  return ir::make(Op::Lane, {vector, lane}, location);
}

Value shuffle(const Call& call) {
  const Node* vectors = &call["vectors"];
  const Node* indices = &call["indices"];
  const Location location = call.node.location;
  Exprs lanes;
  if (entries(vectors).size() == 1 && entries(indices).size() == 1) {
    const Expr vector = evaluate_expr(call.context, *entries(vectors)[0]);
    if (vector->type.is_vector())
      return take_lane(vector, evaluate_integer(call.context, *entries(indices)[0]), location);
    lanes.push_back(vector);
  } else {
    for (const Node* vector : entries(vectors)) append_lanes(evaluate_expr(call.context, *vector), lanes);
  }
  Exprs chosen;
  for (const Node* node : entries(indices)) {
    const int64_t index = evaluate_constant(call.context, *node);
    if (index < 0 || index >= std::ssize(lanes)) {
      throw ProgramError(node->location, fmt::format("lane {} is outside the {} that are given", index, lanes.size()));
    }
    chosen.push_back(lanes[index]);
  }
  return join(chosen, location);
}

Value vector_half(const Call& call) {
  Exprs lanes;
  append_lanes(vector_operand(call, *operands(call, 1)[0]), lanes);
  const auto middle = lanes.begin() + std::ssize(lanes) / 2;
  return join(call.name == "vectorlow" ? Exprs(lanes.begin(), middle) : Exprs(middle, lanes.end()), call.node.location);
}

Value vector_combine(const Call& call) {
  Exprs lanes;
  for (const Node* half : operands(call, 2)) append_lanes(evaluate_expr(call.context, *half), lanes);
  return join(lanes, call.node.location);
}

Value active_lane_mask(const Call& call) {
  return operate(Op::Less, ir::dense(call.integer("base"), call.type("dtype").lanes), call.integer("limit"),
                 call.node.location);
}

Value dot_product(const Call& call) {
  const bool has_sum = call.rest().size() > 3 || (call.rest().size() == 3 && call.rest()[0]->kind != Node::String);
  const Nodes args = operands(call, has_sum ? 3 : 2);
  const auto bytes = [&](const Node& node) {
    const Expr value = evaluate_expr(call.context, node);
    if (!value->type.is_integer() || value->type.bytes() != 4)
      throw mismatch(node.location, "four 8-bit integers", value);
    const Expr vector = value->type.lanes == 4 ? value : ir::reinterpret(ir::kInt8.with_lanes(4), value);
    return ir::cast(ir::kInt32.with_lanes(4), vector);
  };
  const Expr a = bytes(*args[0]);
  const Expr b = bytes(*args[1]);
  Expr sum = has_sum ? evaluate_integer(call.context, *args[2]) : ir::int32(0);
  for (int lane = 0; lane < 4; ++lane) sum = sum + ir::lane_of(a, lane) * ir::lane_of(b, lane);
  return sum;
}

Value multiply_shift_per_axis(const Call& call) {
  const Location location = call.node.location;
  Exprs parts = unify(std::array{call.value("x"), call.value("y"), call.value("ls"), call.value("rs"), call.value("q")},
                      location);
  if (!parts[0]->type.is_integer()) throw mismatch(location, "integers", parts[0]);
  const int lanes = parts[0]->type.lanes;
  for (Expr& part : parts) part = ir::cast(ir::kInt64.with_lanes(lanes), part);
  const Expr shifts_left = cast_to(ir::kBool.with_lanes(lanes), call.value("is_lshift_required"), location);
  const Expr scaled = ir::make(Op::Select, {shifts_left, ir::binary(Op::ShiftLeft, parts[0], parts[2]), parts[0]});
  const Expr shift = parts[3] + parts[4];
  const Expr rounded = scaled * parts[1] + ir::binary(Op::ShiftLeft, ir::constant(shift->type, 1), shift - 1);
  return ir::cast(ir::kInt32.with_lanes(lanes), ir::binary(Op::ShiftRight, rounded, shift));
}

Value let_expression(const Call& call) {
  const Nodes args = call.rest();
  std::vector<std::pair<const Node*, const Node*>> bindings;
  if (const Node* where = call.find("where")) {
    call.require_rest(1);
    if (where->kind != Node::Dict) throw ProgramError(where->location, "expected `{name: value}` here");
    for (const Node* entry : where->children) {
      bindings.emplace_back(entry->kind == Node::Slice ? entry->children[0] : nullptr,
                            entry->kind == Node::Slice ? entry->children[1] : nullptr);
    }
  } else if (args.size() == 2 && call.is_root()) {
    // The statement `with T.let(name, value):` of 0.11.
    define(call.context, *args[0], evaluate(call.context, *args[1]));
    return {};
  } else {
    call.require_rest(3);
    bindings.emplace_back(args[0], args[1]);
  }
  return substitute(call.context, bindings, *args.back());
}

}  // namespace tir2cl::frontend
