// Calls of intrinsics, of OpenCL's built-ins and of atomics.

#include <fmt/core.h>

#include <algorithm>

#include "frontend/script/buffers.h"
#include "frontend/script/expressions.h"
#include "frontend/script/handlers.h"
#include "frontend/script/suggest.h"
#include "frontend/script/threads.h"
#include "frontend/script/typing.h"
#include "ir/build.h"
#include "ir/intrinsic.h"

namespace tir2cl::frontend {
namespace {

/// A call of a function that is named by a string.
struct Extern {
  Context& context;
  std::string_view name;
  Nodes args;
  const Call& call;

  void require(size_t count) const {
    if (args.size() != count)
      call.fail(fmt::format("`{}` takes {} arguments, but is given {}", name, count, args.size()));
  }
  /// What follows `prefix` in the name, if it starts so.
  std::optional<std::string_view> after(std::string_view prefix) const {
    return name.starts_with(prefix) ? std::optional(name.substr(prefix.size())) : std::nullopt;
  }
};

Value atomic(const Extern& function, std::string_view operation) {
  using enum ir::Atomic;
  static constexpr std::pair<std::string_view, ir::Atomic> kOperations[] = {
      {"add", Add}, {"Add", Add}, {"inc", Add}, {"sub", Sub}, {"dec", Sub},       {"min", Min},
      {"max", Max}, {"and", And}, {"or", Or},   {"xor", Xor}, {"xchg", Exchange}, {"cmpxchg", CompareExchange}};
  const Call& call = function.call;
  Context& context = function.context;
  const Location location = call.node.location;
  const auto* found = std::ranges::find(kOperations, operation, [](const auto& row) { return row.first; });
  if (found == std::end(kOperations)) call.fail(fmt::format("`{}` is not an atomic function of OpenCL", function.name));
  const bool is_step = operation == "inc" || operation == "dec";
  function.require(is_step ? 1 : found->second == CompareExchange ? 3 : 2);
  if (context.is_conditional) {
    call.fail("an atomic cannot stand where it may or may not be evaluated", "give it a statement of its own");
  }
  const Element element = locate_flat(context, *evaluate_buffer(context, *function.args[0]), ir::int32(0), location);
  if (element.type.is_vector() || element.type.bits < 32 || element.indices.size() != 1) {
    call.fail(
        fmt::format("an atomic needs a 32- or 64-bit element of a buffer, but found `{}`", to_string(element.type)));
  }
  Exprs args = element.indices;
  if (is_step) args.push_back(ir::constant(element.type, 1));
  // OpenCL passes the expected value before the new one.
  for (size_t i = function.args.size() - 1; i > 0; --i) {
    args.push_back(convert(element.type, evaluate(context, *function.args[i]), function.args[i]->location));
  }
  const Expr update = ir::make({.op = Op::Atomic,
                                .type = element.type,
                                .location = location,
                                .args = std::move(args),
                                .int_value = static_cast<int64_t>(found->second),
                                .memory = element.memory});
  if (call.is_root() && context.statement->kind == Statement::Expression) {
    context.emit(ir::Evaluate{update});
    return {};
  }
  return context.emit_let(ir::make_var(call.target_name("old"), element.type), update);
}

/// The elements that `vloadN(offset, pointer)` and `vstoreN(value, offset, pointer)` touch.
Element vector_elements(const Extern& function, std::string_view digits) {
  const Location location = function.call.node.location;
  const int lanes = named_type(fmt::format("int32x{}", digits), location).lanes;
  const Nodes place = function.args.last(2);
  const Expr offset = evaluate_integer(function.context, *place[0]);
  Buffer pointer = pointer_to(*evaluate_buffer(function.context, *place[1]));
  pointer.type = pointer.type.with_lanes(lanes);
  return locate_flat(function.context, pointer, offset, location);
}

/// TVM gives the C name, such as `tanf`, to a function that it has no OpenCL rule for.
const ir::Intrinsic* find_c_function(std::string_view name) {
  const ir::Intrinsic* found = ir::find_intrinsic(name);
  return found == nullptr && name.ends_with('f') ? ir::find_intrinsic(name.substr(0, name.size() - 1)) : found;
}

/// The built-ins that are not in the table of intrinsics, because they are operators or touch memory.
std::optional<Value> special_function(const Extern& function, const Node& result_type) {
  Context& context = function.context;
  const std::string_view name = function.name;
  const Location location = function.call.node.location;
  const auto argument = [&](size_t index) { return evaluate(context, *function.args[index]); };
  for (const std::string_view prefix : {"atomic_", "atom_", "atomic"}) {
    if (const auto operation = function.after(prefix)) return atomic(function, *operation);
  }
  if (const auto digits = function.after("vload")) {
    function.require(2);
    return load(vector_elements(function, *digits));
  }
  if (const auto digits = function.after("vstore")) {
    function.require(3);
    function.call.require_root();
    const Value value = argument(0);
    store(context, vector_elements(function, *digits), value, location);
    return Value();
  }
  if (name == "barrier") {
    emit_barrier(function.call);
    return Value();
  }
  if (name == "min" || name == "max") {
    function.require(2);
    const Value first = argument(0);
    return operate(name == "min" ? Op::Min : Op::Max, first, argument(1), location);
  }
  if (name == "select") {
    function.require(3);
    // Of a vector condition, OpenCL reads only the top bits.
    const Exprs values = unify(std::array{argument(0), argument(1)}, location);
    Expr test = evaluate_expr(context, *function.args[2]);
    if (test->type.is_vector() && test->type.is_integer()) {
      test = ir::less(ir::cast({Type::Int, test->type.bits, test->type.lanes}, test), 0);
    }
    return ir::make(Op::Select,
                    {cast_to(ir::kBool.with_lanes(values[0]->type.lanes), test, location), values[1], values[0]},
                    location);
  }
  if (function.after("convert_") && std::ranges::count(name, '_') == 1) {
    function.require(1);
    return cast_to(evaluate_type(context, result_type), argument(0), location);
  }
  if (function.after("as_")) {
    function.require(1);
    return reinterpret_as(evaluate_type(context, result_type), evaluate_expr(context, *function.args[0]), location);
  }
  return std::nullopt;
}

/// The intrinsic that `T.round` stands for, which TVM 0.24 changed.
std::string_view rounding_of(const Call& call) {
  const Unit& unit = *call.context.unit;
  if (unit.is_tirx != unit.is_tir) return unit.is_tirx ? "nearbyint" : "round";
  call.fail(
      fmt::format("`{}` rounds a tie away from zero up to TVM 0.23, and to even from 0.24, and {}", call.node[0].source,
                  unit.is_tirx ? "this text has the marks of both" : "nothing shows which release this text is from"),
      "write `T.nearbyint(x)` for ties to even, or `T.call_pure_extern(\"float32\", \"round\", x)` for ties away");
}

}  // namespace

Expr apply_intrinsic(const ir::Intrinsic& intrinsic, const Values& args, Location location) {
  if (std::ssize(args) != intrinsic.arity) {
    throw ProgramError(location, fmt::format("`{}` takes {} argument{}, but is given {}", intrinsic.name,
                                             intrinsic.arity, intrinsic.arity == 1 ? "" : "s", args.size()));
  }
  Exprs operands = unify(args, location);
  Type type = operands[0]->type;
  if (intrinsic.operands == ir::Intrinsic::Floats && !type.is_float()) {
    constexpr std::string_view kRoundings[] = {"floor", "ceil", "trunc", "round", "nearbyint"};
    if (std::ranges::count(kRoundings, intrinsic.name) != 0) return operands[0];
    if (intrinsic.name == "fabs") return apply_intrinsic(*ir::find_intrinsic("abs"), args, location);
    type = ir::kFloat32.with_lanes(type.lanes);
  } else if (type.is_bool() || (intrinsic.operands == ir::Intrinsic::Integers && type.is_float())) {
    throw ProgramError(location, fmt::format("`{}` cannot take a `{}`", intrinsic.name, to_string(type)));
  } else if (intrinsic.name == "q_multiply_shift") {
    type = ir::kInt32.with_lanes(type.lanes);
  }
  for (Expr& operand : operands) operand = ir::cast(type, operand);
  return ir::call(intrinsic, ir::result_type(intrinsic, type), std::move(operands), location);
}

Value call_intrinsic(const Call& call) {
  const Values args = call.rest_values();
  const std::string_view name = call.name == "power"   ? "pow"
                                : call.name == "ctpop" ? "popcount"
                                : call.name == "round" ? rounding_of(call)
                                                       : call.name;
  return apply_intrinsic(*ir::find_intrinsic(name), args, call.node.location);
}

Value call_atomic(const Call& call) { return atomic({call.context, call.name, call.rest(), call}, "add"); }

Value call_extern(const Call& call) {
  Context& context = call.context;
  const size_t leading = call.find("dtype") != nullptr ? 1 : 2;
  if (call.rest().size() < leading) call.require_rest(leading);
  const Node& result_type = leading == 1 ? call["dtype"] : *call.rest()[0];
  const std::string name = evaluate_string(context, *call.rest()[leading - 1]);
  const Extern function{context, name, call.rest().subspan(leading), call};
  std::optional<Value> result = special_function(function, result_type);
  if (!result) {
    const ir::Intrinsic* intrinsic = find_c_function(name);
    if (intrinsic == nullptr) {
      std::vector<std::string_view> known = {"atomic_add", "vload4", "vstore4", "barrier", "select"};
      for (const ir::Intrinsic& other : ir::intrinsics()) known.push_back(other.name);
      call.fail(fmt::format("`{}` is not an OpenCL built-in that tir2cl knows", name), suggest(name, known));
    }
    result = apply_intrinsic(*intrinsic, evaluate_all(context, function.args), call.node.location);
  }
  return result->is_none() ? *result : cast_to(evaluate_type(context, result_type), *result, call.node.location);
}

Value call_by_name(const Call& call) {
  const std::string name = call.string("op");
  const Node* list = call.find("args");
  if (list != nullptr && list->kind != Node::List)
    throw ProgramError(call["args"].location, "expected a list of arguments");
  // Attributes change nothing, so this is the ordinary call, with its result's type as a keyword.
  const Node& callee = call.context.parse(fmt::format("T.{}", name.substr(name.rfind('.') + 1)), call.node.location);
  std::vector<const Node*> children = {&callee};
  const Nodes args = list != nullptr ? list->children : call.rest();
  children.insert(children.end(), args.begin(), args.end());
  const Node* type = call.find("ret_ty") != nullptr ? call.find("ret_ty") : call.find("dtype");
  const Node keyword{.kind = Node::Keyword, .location = call.node.location, .text = "dtype", .children = {&type, 1}};
  if (type != nullptr) children.push_back(&keyword);
  Node plain = call.node;
  plain.children = children;
  const Override root(call.context.root, call.is_root() ? &plain : call.context.root);
  return evaluate(call.context, plain);
}

}  // namespace tir2cl::frontend
