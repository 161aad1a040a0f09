// The blocks of TensorIR, which become Lets, an If and a Reduction.

#include <fmt/core.h>

#include <algorithm>

#include "frontend/script/expressions.h"
#include "frontend/script/handlers.h"
#include "frontend/script/typing.h"
#include "ir/build.h"
#include "ir/walk.h"

namespace tir2cl::frontend {
namespace {

BlockDraft& enclosing_block(const Call& call) {
  BlockDraft* block = call.context.here.block;
  if (block == nullptr || block->depth != call.context.depth()) {
    call.fail(fmt::format("`{}` must stand directly in a `T.block`", call.node[0].source));
  }
  return *block;
}

/// Whether a block of scheduled TensorIR reduces over work-items, and not only over loops that run in order.
/// Once TVM has lowered such a block, it keeps its reduce axes and means only what its statements say.
bool reduces_across_threads(const Context& context, const BlockDraft& block) {
  const KernelDraft* draft = context.here.kernel;
  if (draft == nullptr || !draft->is_scheduled) return false;
  const std::unordered_set<ir::Var> used = context.dependencies(block.reduce_axes);
  return std::ranges::any_of(draft->kernel.axes, [&](const auto& axis) { return used.contains(axis.var); });
}

void close_block(Context& context, BlockDraft& block, ir::Block body) {
  const auto update = body.begin() + static_cast<ptrdiff_t>(block.prefix);
  if (block.reduce_axes.empty()) {
    if (block.init) body.insert(update, block.init->begin(), block.init->end());
  } else if (block.init || block.is_reduction || reduces_across_threads(context, block)) {
    ir::Reduction reduction{block.reduce_axes, block.init.value_or(ir::Block()), {update, body.end()}};
    body.resize(block.prefix);
    body.push_back(ir::make_stmt(std::move(reduction), context.location));
  }
  if (!block.predicate) return context.emit(body);
  // The predicate comes before the axes, so that they are only worked out where they are in range.
  ir::Bindings axes;
  for (const ir::Stmt& stmt : std::span(body).first(block.prefix)) {
    if (const auto* let = stmt->as<ir::Let>()) axes[let->var] = ir::substitute(let->value, axes);
  }
  context.emit(ir::If{ir::substitute(block.predicate, axes), std::move(body)});
}

Expr bind_axis(const Call& call, const Expr& value, const Expr& start, bool reduces, size_t index = 0) {
  Context& context = call.context;
  BlockDraft& block = enclosing_block(call);
  // The printer leaves a reduce axis without a name, and means a Reduction by that.
  const bool is_named = context.target != nullptr;
  Expr axis = is_named ? context.emit_let(ir::make_var(call.target_name("v", index), value->type), value) : value;
  if (reduces) block.reduce_axes.push_back(start ? axis - start : axis);
  block.is_reduction |= reduces && !is_named;
  block.prefix = context.emitted();
  return axis;
}

}  // namespace

Value open_block(const Call& call) {
  Context& context = call.context;
  const auto block = std::make_shared<BlockDraft>();
  context.open([&context, block, around = context.here](ir::Block body) {
    context.here = around;
    close_block(context, *block, std::move(body));
  });
  block->depth = context.depth();
  context.here.block = block.get();
  return {};
}

Value block_axis(const Call& call) {
  // A domain is an extent, or a start and an end.
  const Node* domain = call.find("dom");
  const bool is_pair = domain != nullptr && domain->kind == Node::List && domain->children.size() == 2;
  const bool is_range = domain != nullptr && domain->calls("Range") && domain->children.size() == 3;
  const Expr start = is_pair || is_range ? evaluate_integer(call.context, (*domain)[is_pair ? 0 : 1]) : nullptr;
  return bind_axis(call, call.integer("binding"), start, call.variant != 0);
}

Value remap_axes(const Call& call) {
  const std::string kinds = call.string("kinds");
  const Node* bindings = &call["bindings"];
  if (kinds.size() != entries(bindings).size() || kinds.find_first_not_of("SR") != std::string::npos) {
    call.fail("`remap` needs an `S` or an `R` for each of its loop variables");
  }
  Values axes;
  for (const Node* node : entries(bindings)) {
    const Expr value = evaluate_integer(call.context, *node);
    const auto loop = std::ranges::find(call.context.loops, value->var, &Context::Loop::var);
    const Expr start = loop != call.context.loops.end() ? loop->min : nullptr;
    axes.emplace_back(bind_axis(call, value, start, kinds[axes.size()] == 'R', axes.size()));
  }
  return axes.size() == 1 ? axes[0] : Value(axes);
}

Value block_predicate(const Call& call) {
  BlockDraft& block = enclosing_block(call);
  const Expr condition =
      to_scalar_condition(evaluate_lazily(call.context, call["predicate"]), call["predicate"].location);
  block.predicate = block.predicate ? ir::both(block.predicate, condition) : condition;
  return {};
}

Value block_init(const Call& call) {
  Context& context = call.context;
  BlockDraft& block = enclosing_block(call);
  if (block.init || context.statement->kind != Statement::With) call.fail("a block may have one `with T.init():`");
  block.prefix = context.emitted();
  context.open([&block](ir::Block body) { block.init = std::move(body); });
  return {};
}

}  // namespace tir2cl::frontend
