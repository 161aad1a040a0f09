#include "frontend/script/threads.h"

#include <fmt/core.h>

#include <algorithm>

#include "frontend/script/buffers.h"
#include "frontend/script/expressions.h"
#include "frontend/script/handlers.h"
#include "frontend/script/scheduled.h"
#include "frontend/script/suggest.h"
#include "frontend/script/typing.h"
#include "ir/build.h"
#include "ir/intrinsic.h"
#include "ir/walk.h"

namespace tir2cl::frontend {
namespace {

using Axis = ir::Kernel::Axis;

Axis* find_axis(KernelDraft& draft, ir::ThreadTag tag) {
  const auto found = std::ranges::find(draft.kernel.axes, tag, &Axis::tag);
  return found != draft.kernel.axes.end() ? &*found : nullptr;
}

auto find_awaited(KernelDraft& draft, ir::ThreadTag tag) {
  return std::ranges::find(draft.awaited, tag, [](const auto& entry) { return entry.first.tag; });
}

/// An extent in terms of what the host knows.
Expr hoist(const Context& context, const Expr& extent) {
  if (extent->reads_memory) throw ProgramError(context.location, "a thread's extent cannot be read from memory");
  if (!context.here.kernel->variables.contains(extent->var))
    return ir::map_args(extent, [&](const Expr& arg) { return hoist(context, arg); });
  const auto let = context.lets.find(extent->var);
  if (let != context.lets.end()) return hoist(context, let->second);
  throw ProgramError(
      context.location,
      fmt::format("a thread's extent cannot depend on `{}`, which changes within the kernel", extent->var->name),
      "launch the largest extent, and guard the statements with an `if`");
}

/// The extents of a packed call are the ones that TVM launches.
void apply_launch_extents(const Context& context, KernelDraft& draft) {
  for (const auto& [tag, extent] : draft.launch_extents) {
    const auto parsed = parse_tag(tag, context.location);
    Axis* axis = parsed ? find_axis(draft, *parsed) : nullptr;
    if (axis == nullptr) continue;
    const auto own = constant_value(axis->extent);
    const auto passed = constant_value(extent);
    if (own && passed && *own != *passed) {
      throw ProgramError(
          context.location,
          fmt::format("this call launches `{}` with an extent of {}, but the kernel has {}", tag, *passed, *own),
          "change both");
    }
    if (!own) axis->extent = ir::cast(axis->var->type, extent);
  }
}

void close_kernel(Context& context, KernelDraft& draft, const ir::Block& body) {
  for (const auto& [axis, location] : draft.awaited) {
    throw ProgramError(location, fmt::format("`{}` is used, but this kernel never launches `{}`", axis.var->name,
                                             to_string(axis.tag)));
  }
  const ir::Block ordered = draft.is_scheduled ? order_thread_loops(body, draft) : body;
  draft.kernel.body = ir::rewrite(ordered, [&](const ir::Stmt& stmt, ir::Block& out) {
    const auto* branch = stmt->as<ir::If>();
    const auto guard = branch != nullptr ? draft.guards.find(branch->condition) : draft.guards.end();
    if (guard != draft.guards.end() &&
        constant_difference(guard->first->args[1], find_axis(draft, guard->second)->extent) == 0) {
      ir::append(out, branch->then_body);
    } else {
      out.push_back(stmt);
    }
  });
  draft.kernel.body = reduce_across_threads(draft.kernel);
  apply_launch_extents(context, draft);
  // An attribute around only a part of the kernel does not excuse the rest.
  draft.kernel.hand_threaded &= !draft.needs_barriers;
  context.emit(std::move(draft.kernel));
}

/// `T.attr(T.iter_var(name, domain, kind, tag), "thread_extent", extent)`.
void launch_iter_var(const Call& call) {
  const Node& node = call["node"];
  if (!node.calls("iter_var") || node.children.size() < 5 || node[1].kind != Node::Name) {
    throw ProgramError(node.location, "expected `T.iter_var(name, domain, kind, tag)` here");
  }
  const std::string tag = evaluate_string(call.context, node[4]);
  call.context.names.bind(node[1].text, launch(call.context, tag, std::string(node[1].text), call.integer("value")));
}

/// If an attribute mentions a thread before its launch, TVM prints it as a plain variable, and only its name is left.
std::string tag_from_name(const Node& name) {
  if (name.text.starts_with("vthread")) return "vthread";
  const size_t joint = name.text.find("Idx_");
  if (joint != std::string_view::npos)
    return fmt::format("{}Idx.{}", name.text.substr(0, joint), name.text.substr(joint + 4, 1));
  throw ProgramError(name.location, fmt::format("nothing says which thread `{}` is", name.text),
                     "declare it with `T.env_thread(\"threadIdx.x\")` or the like");
}

/// Our own `T.attr([arguments], "tir2cl.kernel", name)`, which the printer writes for a kernel that was a function.
void name_kernel(const Call& call) {
  ir::Kernel& kernel = enter_kernel(call.context).kernel;
  kernel.name = call.string("value");
  const Node* arguments = &call["node"];
  for (const Node* node : entries(arguments)) {
    const Value value = evaluate(call.context, *node);
    if (const auto* buffer = value.as<View>()) {
      kernel.arguments.emplace_back(argument_memory(call.context, *(*buffer)->storage, node->location));
    } else if (const ir::Var var = to_expr(value, node->location)->var) {
      kernel.arguments.emplace_back(var);
    } else {
      throw mismatch(node->location, "a buffer or a variable", value);
    }
  }
}

void mark_hand_threaded(Context& context) {
  context.here.hand_threaded = true;
  if (context.here.kernel != nullptr) context.here.kernel->kernel.hand_threaded = true;
}

void read_reducer(Context& context, ir::AllReduce& reduce) {
  const Node* reducer = context.here.reducer;
  const size_t count = reduce.values.size();
  if (reducer == nullptr || !reducer->calls("comm_reducer") || reducer->children.size() != 3 ||
      (*reducer)[1].kind != Node::Lambda) {
    throw ProgramError(context.location, "this all-reduce has no combiner",
                       "put it under `T.attr(T.comm_reducer(lambda x, y: x + y, [0]), \"reduce_scope\", 0)`");
  }
  const Nodes lambda = (*reducer)[1].children;
  const Nodes identities = entries(reducer->children[2]);
  const Nodes results = entries(lambda.back());
  if (lambda.size() != 2 * count + 1 || identities.size() != count || results.size() != count) {
    throw ProgramError(reducer->location, fmt::format("this combiner does not fit an all-reduce of {} values", count));
  }
  const NameScope scope(context.names);
  for (size_t i = 0; i < 2 * count; ++i) {
    const ir::Var var = ir::make_var(std::string(lambda[i]->text), reduce.values[i % count]->type);
    std::vector<ir::Var>& side = i < count ? reduce.left : reduce.right;
    side.push_back(var);
    context.names.bind(lambda[i]->text, ir::ref(var));
  }
  for (size_t i = 0; i < count; ++i) {
    const Type type = reduce.values[i]->type;
    reduce.identities.push_back(convert(type, evaluate(context, *identities[i]), identities[i]->location));
    reduce.combined.push_back(convert(type, evaluate_lazily(context, *results[i]), results[i]->location));
  }
}

/// The `threadIdx` axis that an all-reduce names. Null for an axis of one, which TVM prints as 0.
ir::Var reduced_thread(Context& context, const Node& node) {
  Expr index = evaluate_integer(context, node);
  while (index->op == Op::Cast || context.lets.contains(index->var))
    index = index->var ? context.lets[index->var] : index->args[0];
  if (ir::is_constant(index, 0)) return nullptr;
  for (const Axis& axis : context.here.kernel->kernel.axes) {
    if (axis.var == index->var && axis.tag.is_item) return axis.var;
  }
  throw ProgramError(node.location, "an all-reduce can only run over `threadIdx` variables");
}

Expr reduction_result(Context& context, const Node& node) {
  const Value value = evaluate(context, node);
  if (const auto* buffer = value.as<View>()) return load(locate_flat(context, **buffer, ir::int32(0), node.location));
  Expr result = to_expr(value, node.location);
  // A flattened buffer of bool is read as int8, under a cast.
  if (result->op == Op::Cast && result->type.is_bool()) result = result->args[0];
  if (result->op != Op::Load)
    throw ProgramError(node.location, "expected the element that takes the all-reduce's result");
  return result;
}

void require_kernel(const Call& call) {
  call.require_root();
  if (call.context.here.kernel != nullptr) return;
  if (call.context.has_failed()) throw AlreadyReported{};
  call.fail(fmt::format("`{}` is outside any thread binding", call.node[0].source));
}

}  // namespace

KernelDraft& enter_kernel(Context& context) {
  if (context.here.kernel != nullptr) return *context.here.kernel;
  const auto draft = std::make_shared<KernelDraft>();
  draft->kernel.hand_threaded = context.here.hand_threaded;
  context.open([&context, draft](const ir::Block& body) { close_kernel(context, *draft, body); });
  context.here.kernel = draft.get();
  return *draft;
}

std::optional<ir::ThreadTag> parse_tag(const std::string& tag, Location location) {
  if (tag.starts_with("vthread") || tag == "cthread") return std::nullopt;
  const std::vector<std::string_view> known = {"blockIdx.x",  "blockIdx.y",  "blockIdx.z",
                                               "threadIdx.x", "threadIdx.y", "threadIdx.z"};
  const size_t index = std::ranges::find(known, tag) - known.begin();
  if (index == known.size())
    throw ProgramError(location, fmt::format("OpenCL has no thread `{}`", tag), suggest(tag, known));
  return ir::ThreadTag{index >= 3, static_cast<uint8_t>(index % 3)};
}

Expr launch(Context& context, const std::string& tag_name, const std::string& name, const Expr& extent) {
  KernelDraft& draft = enter_kernel(context);
  const auto tag = parse_tag(tag_name, context.location);
  if (constant_value(extent).value_or(0) < 0)
    throw ProgramError(context.location, "a thread's extent cannot be negative");
  if (!tag) return open_loop(context, ir::For::VirtualThread, name, ir::constant(extent->type, 0), extent);
  const Expr outside = hoist(context, extent);
  Axis* axis = find_axis(draft, *tag);
  if (axis == nullptr) {
    const auto awaited = find_awaited(draft, *tag);
    const bool is_awaited = awaited != draft.awaited.end();
    axis = &draft.kernel.axes.emplace_back(is_awaited ? awaited->first : Axis{*tag, ir::make_var(name, extent->type)});
    if (is_awaited) draft.awaited.erase(awaited);
    draft.variables.insert(axis->var);
  }
  const Type type = axis->var->type;
  const auto known = constant_value(outside);
  const Expr own = known ? ir::constant(type, *known) : ir::cast(type, outside);
  if (!axis->extent) axis->extent = own;
  if (constant_difference(axis->extent, own) != 0) axis->extent = ir::binary(Op::Max, axis->extent, own);
  const Expr guard = ir::make(Op::Less, {ir::ref(axis->var), own}, context.location);
  draft.guards[guard] = *tag;
  context.open([&context, guard](ir::Block body) { context.emit(ir::If{guard, std::move(body)}); });
  return ir::cast(extent->type, ir::ref(axis->var));
}

Expr thread_index(Context& context, const std::string& tag_name, const Node& name) {
  KernelDraft* draft = context.here.kernel;
  const auto tag = parse_tag(tag_name, name.location);
  if (draft == nullptr || !tag)
    throw ProgramError(name.location, fmt::format("`{}` is used outside its `T.launch_thread`", name.text));
  if (const Axis* axis = find_axis(*draft, *tag)) return ir::ref(axis->var);
  if (find_awaited(*draft, *tag) == draft->awaited.end()) {
    draft->awaited.emplace_back(Axis{*tag, ir::make_var(std::string(name.text))}, name.location);
  }
  return ir::ref(find_awaited(*draft, *tag)->first.var);
}

void emit_barrier(const Call& call) {
  require_kernel(call);
  call.context.emit(ir::Barrier{});
}

Value env_thread(const Call& call) {
  ThreadName thread{call.string("thread_tag")};
  parse_tag(thread.tag, call["thread_tag"].location);
  return thread;
}

Value launch_thread(const Call& call) {
  Context& context = call.context;
  // Even if this fails, what follows is in a kernel.
  enter_kernel(context);
  const Node& thread = call["thread"];
  if (thread.kind == Node::Name && context.unbound_variable(thread.text)) {
    context.names.bind(thread.text, ThreadName{tag_from_name(thread)});
  }
  const Value* named = thread.kind == Node::Name ? context.names.find(thread.text) : nullptr;
  if (named == nullptr || named->as<ThreadName>() == nullptr) {
    const std::string tag = call.string("thread");
    std::string fallback = tag;
    std::ranges::replace(fallback, '.', '_');
    return launch(context, tag, call.target_name(fallback), call.integer("extent"));
  }
  const std::string tag = named->as<ThreadName>()->tag;
  Expr index = launch(context, tag, std::string(thread.text), call.integer("extent"));
  if (!parse_tag(tag, thread.location)) context.names.bind(thread.text, index);
  return index;
}

Value attribute(const Call& call) {
  Context& context = call.context;
  if (call.find("attr_key") == nullptr) {
    if (call["node"].kind != Node::Dict) call.fail("`attr` needs a node, a key and a value, or a dictionary");
    if (contains(call["node"].source, "hand_threaded")) mark_hand_threaded(context);
    if (contains(call["node"].source, "device_scope")) enter_kernel(context);
    return {};
  }
  const std::string key = call.string("attr_key");
  if (key == "thread_extent" || key == "virtual_thread") launch_iter_var(call);
  if (key == "device_scope" || key == "pipeline_exec_scope") enter_kernel(context);
  if (key == "hand_threaded") mark_hand_threaded(context);
  if (key == "reduce_scope") context.here.reducer = &call["node"];
  if (key == "tir2cl.kernel") name_kernel(call);
  if (key == "tir2cl.layer") enter_kernel(context).kernel.layer = call.string("value");
  return {};
}

Value thread_invariant(const Call& call) {
  Value value = call.value("value");
  const Expr* expr = value.as<Expr>();
  if (expr == nullptr || (*expr)->type.is_float() || (*expr)->type.is_vector() || (*expr)->op == Op::Const ||
      !call.context.here.on_device())
    return value;
  // Intrinsics take no booleans.
  const Expr operand = (*expr)->type.is_bool() ? ir::cast(ir::kInt32, *expr) : *expr;
  return ir::cast((*expr)->type,
                  apply_intrinsic(*ir::find_intrinsic("tvm_thread_invariant"), {operand}, call.node.location));
}

Value storage_sync(const Call& call) {
  if (call.string("storage_scope").starts_with("global")) {
    call.fail("OpenCL has no barrier across work-groups", "end the kernel here, and launch another");
  }
  emit_barrier(call);
  return {};
}

Value all_reduce(const Call& call) {
  require_kernel(call);
  Context& context = call.context;
  const Nodes args = call.rest();
  const auto count = static_cast<size_t>(call.constant("count"));
  if (count == 0 || count > args.size() || args.size() < 2 * count + 1) {
    call.fail("an all-reduce takes a count, that many values, a condition, that many results, and its threads");
  }
  ir::AllReduce reduce;
  for (size_t i = 0; i < count; ++i) {
    reduce.results.push_back(reduction_result(context, *args[count + 1 + i]));
    reduce.values.push_back(convert(reduce.results[i]->type, evaluate(context, *args[i]), args[i]->location));
  }
  reduce.condition = to_scalar_condition(evaluate(context, *args[count]), args[count]->location);
  for (const Node* node : args.subspan(2 * count + 1)) {
    const ir::Var thread = reduced_thread(context, *node);
    if (thread && std::ranges::count(reduce.threads, thread) == 0) reduce.threads.push_back(thread);
  }
  read_reducer(context, reduce);
  context.emit(std::move(reduce));
  return {};
}

}  // namespace tir2cl::frontend
