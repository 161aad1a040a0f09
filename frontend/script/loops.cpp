// What a `for` can run over.

#include "frontend/script/expressions.h"
#include "frontend/script/handlers.h"
#include "frontend/script/threads.h"
#include "frontend/script/typing.h"
#include "ir/build.h"

namespace tir2cl::frontend {
namespace {

struct Bounds {
  Expr min;
  Expr extent;
};

Expr in_loop_type(const Call& call, const Expr& bound) {
  if (call.find("dtype") == nullptr) return bound;
  return to_integer(cast_to(call.type("dtype"), bound, call.node.location), call.node.location);
}

/// From `stop`, or from `start, stop`.
Bounds read_bounds(const Call& call, bool has_stop) {
  if (!has_stop) {
    const Expr extent = in_loop_type(call, call.integer("start"));
    return {ir::constant(extent->type, 0), extent};
  }
  const Exprs ends = unify(std::array{call.value("start"), call.value("stop")}, call.node.location);
  const Expr min = in_loop_type(call, to_integer(ends[0], call.node.location));
  const Expr stop = in_loop_type(call, ends[1]);
  if (stop->op == Op::Add && ir::equal(stop->args[0], min)) return {min, stop->args[1]};
  const auto extent = constant_difference(stop, min);
  return {min, extent ? ir::constant(min->type, *extent) : stop - min};
}

/// A loop with a step counts its rounds, and works out its variable from that.
Expr open_stepped_loop(const Call& call, ir::For::Kind kind, const Bounds& bounds) {
  const Type type = bounds.min->type;
  const Expr step = convert(type, call.value("step"), call["step"].location);
  const auto known = constant_value(step);
  if (known == 0) throw ProgramError(call["step"].location, "a loop's step cannot be zero");
  const std::string name = call.target_name("i");
  if (known == 1) return open_loop(call.context, kind, name, bounds.min, bounds.extent);
  const Expr rounds = ir::floor_div(bounds.extent + (known.value_or(1) > 0 ? step - 1 : step + 1), step);
  // The bounds are read once, before the body can change what they read.
  const Expr start = call.context.snapshot(name + "_start", bounds.min);
  const Expr stride = call.context.snapshot(name + "_step", step);
  const Expr round = open_loop(call.context, kind, name + "_round", ir::constant(type, 0), rounds);
  return call.context.emit_let(ir::make_var(name, type), start + round * stride);
}

/// A loop inside a shorter one of the same tag has only that one's `items`, which then take several rounds.
Expr share_among_items(Context& context, const std::string& tag, const std::string& name, const Expr& extent,
                       const Expr& items) {
  const Expr rounds = ir::floor_div(extent + (items - 1), items);
  const Expr round = open_loop(context, ir::For::Serial, name + "_round", ir::constant(extent->type, 0), rounds);
  Expr index = round * items + launch(context, tag, name, items);
  context.open([&context, inside = ir::less(index, extent)](ir::Block body) {
    context.emit(ir::If{inside, std::move(body)});
  });
  return index;
}

}  // namespace

Expr open_loop(Context& context, ir::For::Kind kind, std::string name, const Expr& min, const Expr& extent) {
  const ir::For loop{kind, ir::make_var(std::move(name), min->type), min, extent};
  context.open([&context, loop](ir::Block body) {
    context.loops.pop_back();
    ir::For whole = loop;
    whole.body = std::move(body);
    context.emit(std::move(whole));
  });
  context.loops.push_back({loop.var, min, extent});
  if (context.here.kernel != nullptr) context.here.kernel->variables.insert(loop.var);
  return ir::ref(loop.var);
}

Value plain_loop(const Call& call) {
  const Node* unroll = call.find("unroll");
  const auto kind =
      unroll != nullptr && unroll->is_name("True") ? ir::For::Unrolled : static_cast<ir::For::Kind>(call.variant);
  const Bounds bounds = read_bounds(call, call.find("stop") != nullptr);
  if (call.find("step") != nullptr) return open_stepped_loop(call, kind, bounds);
  return open_loop(call.context, kind, call.target_name("i"), bounds.min, bounds.extent);
}

Value grid_loop(const Call& call) {
  Values variables;
  for (const Node* node : call.rest()) {
    const Expr extent = in_loop_type(call, evaluate_integer(call.context, *node));
    variables.emplace_back(open_loop(call.context, ir::For::Serial, call.target_name("i", variables.size()),
                                     ir::constant(extent->type, 0), extent));
  }
  return variables;
}

Value thread_loop(const Call& call) {
  Context& context = call.context;
  // The tag may stand where the stop would.
  const Node* stop = call.find("stop");
  const bool has_stop = stop != nullptr && stop->kind != Node::String;
  const std::string tag_name = call.string(stop != nullptr && !has_stop ? "stop" : "thread");
  const auto tag = parse_tag(tag_name, call.node.location);
  if (!context.here.on_device()) enter_kernel(context).is_scheduled = !is_lowered(context.statement->body);
  const auto [min, extent] = read_bounds(call, has_stop);
  const std::string name = call.target_name("i");
  if (!tag) {
    Expr index = open_loop(context, ir::For::VirtualThread, name, min, extent);
    context.virtual_thread_loops.insert(index->var);
    return index;
  }
  if (!tag->is_item) return min + launch(context, tag_name, name, extent);
  Expr& around = context.here.item_loops[tag->dimension];
  if (around && constant_difference(extent, around).value_or(1) > 0)
    return min + share_among_items(context, tag_name, name, extent, ir::cast(extent->type, around));
  around = extent;
  return min + launch(context, tag_name, name, extent);
}

}  // namespace tir2cl::frontend
