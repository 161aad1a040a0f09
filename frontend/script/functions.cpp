#include "frontend/script/functions.h"

#include <fmt/core.h>

#include <algorithm>

#include "frontend/limits.h"
#include "frontend/script/buffers.h"
#include "frontend/script/declarations.h"
#include "frontend/script/expressions.h"
#include "frontend/script/handlers.h"
#include "frontend/script/scalars.h"
#include "frontend/script/scheduled.h"
#include "frontend/script/statements.h"
#include "frontend/script/textures.h"
#include "frontend/script/threads.h"
#include "frontend/script/typing.h"
#include "frontend/script/unscheduled.h"
#include "ir/build.h"
#include "ir/constants.h"
#include "ir/verify.h"
#include "ir/walk.h"

namespace tir2cl::frontend {
namespace {

/// Declares the sizes that the signature may use although they come after it. Gives the rest of the body.
std::span<const Statement> declare_sizes(Context& context, const Statement& def) {
  for (const Node* size : def.annotation->children) {
    const Node* name = size->kind == Node::Slice ? size->children[0] : size;
    if (name != nullptr) context.names.bind(name->text, context.declare_variable(name->text, ir::kInt64));
  }
  const auto rest = std::ranges::find_if_not(def.body, [](const Statement& statement) {
    return declares_variables(statement) ||
           (statement.kind == Statement::Expression &&
            (statement.value->kind == Node::String || statement.value->calls("func_attr")));
  });
  read_statements(context, {def.body.begin(), rest});
  return {rest, def.body.end()};
}

/// Calls `bind` with the position, name and annotation of each parameter. Scalars come first, since shapes use them.
template <class F>
void for_each_parameter(Context& context, const Statement& def, const F& bind) {
  const Nodes parameters = def.value->children;
  context.statement = &def;
  for (const bool wants_scalars : {true, false}) {
    std::unordered_set<std::string_view> seen;
    for (size_t i = 0; i < parameters.size(); ++i) {
      const Node& parameter = *parameters[i];
      const bool is_annotated = parameter.kind == Node::Slice && parameter.children[0] != nullptr &&
                                parameter.children[1] != nullptr && parameter[0].kind == Node::Name;
      const Node& name = is_annotated ? parameter[0] : parameter;
      const bool is_repeated = !seen.insert(name.text).second;
      if ((is_annotated && ir::parse_type(parameter[1].text)) != wants_scalars) continue;
      context.location = parameter.location;
      const bool is_bound = context.attempt([&] {
        if (!is_annotated)
          throw ProgramError(parameter.location, "this parameter has no type", "write `name: T.Buffer(shape, dtype)`");
        if (is_repeated)
          throw ProgramError(name.location, fmt::format("there are two parameters named `{}`", name.text));
        context.root = &parameter[1];
        context.target = &name;
        const Value annotation = evaluate(context, parameter[1]);
        const Type* type = annotation.as<Type>();
        if (type != nullptr ? type->is_vector() : annotation.as<View>() == nullptr) {
          throw mismatch(parameter[1].location, "a buffer, a handle or a scalar type", annotation);
        }
        context.names.bind(name.text, bind(i, std::string(name.text), annotation));
      });
      if (!is_bound) context.names.bind(name.text, Poison{});
    }
  }
  context.location = def.location;
}

void drop_last_return(ir::Block& body) {
  const ir::Jump* jump = body.empty() ? nullptr : body.back()->as<ir::Jump>();
  if (jump != nullptr && jump->kind == ir::Jump::Return) body.pop_back();
}

/// A parameter, before a handle's memory is known.
using Slot = std::variant<std::shared_ptr<PointerStorage>, ir::Var>;

/// Reads the statements of a function. Those of a kernel function all go in its Kernel.
void read_body(Context& context, std::span<const Statement> body, const std::vector<Slot>& slots,
               const Exprs& launch_extents) {
  const Unit& unit = *context.unit;
  if (!unit.is_kernel || context.has_given_up()) return read_statements(context, body);
  const Location location = context.location;
  KernelDraft& draft = enter_kernel(context);
  read_statements(context, body);
  draft.kernel.name = unit.name;
  for (const Slot& slot : slots) {
    if (const auto* var = std::get_if<ir::Var>(&slot)) {
      draft.kernel.arguments.emplace_back(*var);
    } else if (const auto& storage = std::get<std::shared_ptr<PointerStorage>>(slot)) {
      // TVM also passes private memory that was declared outside the kernel, which no device could take.
      const ir::Memory& memory = argument_memory(context, *storage, location);
      if (memory->scope != ir::Scope::Local && memory->scope != ir::Scope::Shared)
        draft.kernel.arguments.emplace_back(memory);
    }
  }
  for (size_t i = 0; i < std::min(launch_extents.size(), unit.launch_tags.size()); ++i) {
    draft.launch_extents.emplace_back(unit.launch_tags[i], launch_extents[i]);
  }
}

/// The declared variables that the function uses and nothing binds, in order of declaration.
std::vector<ir::Var> find_sizes(const Context& context, const ir::Function& function) {
  std::vector<ir::Var> sizes;
  std::unordered_set<ir::Var> candidates;
  for (const auto& [var, fate] : context.declared) {
    if (fate != Context::Bound) candidates.insert(var);
  }
  const auto note = [&](const Expr& expr) {
    if (expr->var && candidates.erase(expr->var) != 0) sizes.push_back(expr->var);
  };
  const auto note_all = [&](const ir::Parameter& parameter) {
    if (const auto* var = std::get_if<ir::Var>(&parameter)) return note(ir::ref(*var));
    for (const Expr& extent : std::get<ir::Memory>(parameter)->shape) ir::visit(extent, note);
  };
  std::ranges::for_each(function.parameters, note_all);
  if (!candidates.empty()) {
    ir::visit_exprs(function.body, note);
    ir::visit(function.body, [&](const ir::Stmt& stmt) {
      if (const auto* alloc = stmt->as<ir::Alloc>()) note_all(alloc->memory);
      if (const auto* kernel = stmt->as<ir::Kernel>()) std::ranges::for_each(kernel->arguments, note_all);
    });
  }
  std::ranges::sort(sizes, {}, &ir::VarNode::id);
  return sizes;
}

Value bind_entry_parameter(Context& context, Slot& slot, const std::string& name, const Value& annotation) {
  if (const auto* type = annotation.as<Type>()) return ir::ref(slot.emplace<ir::Var>(ir::make_var(name, *type)));
  const Buffer& buffer = **annotation.as<View>();
  PointerStorage& storage = *slot.emplace<std::shared_ptr<PointerStorage>>(buffer.storage);
  storage = {.name = name, .scope = storage.scope, .pointee = storage.pointee, .is_parameter = true};
  if (buffer.form != Buffer::Pointer) place_parameter(context, storage, buffer, storage.scope);
  return annotation;
}

Value bind_argument(Context& context, Slot& slot, const std::string& name, const Value& annotation,
                    const Value& argument, Location location) {
  if (const auto* type = annotation.as<Type>()) {
    Expr value = convert(*type, argument, location);
    if (!value->var) value = context.emit_let(ir::make_var(name, *type), value);
    slot = value->var;
    return value;
  }
  if (argument.as<View>() == nullptr) throw mismatch(location, "a pointer", argument);
  const Buffer& actual = **argument.as<View>();
  Buffer formal = **annotation.as<View>();
  if (context.unit->is_kernel && pointer_to(actual).offset)
    throw ProgramError(location, "a kernel cannot be passed a pointer into the middle of a buffer");
  if (formal.form == Buffer::Pointer && !formal.storage->pointee) formal.type = actual.type;
  bind_layout(context, formal, {.type = formal.type, .shape = actual.storage->shape});
  formal.offset = retyped(pointer_to(actual), formal.type).offset;
  formal.storage = actual.storage;
  slot = actual.storage;
  return share(std::move(formal));
}

/// Whether a function's textures are image arrays. Its own calls show it, or those of its kernels.
bool uses_image_arrays(const Script& script, const Unit& unit) {
  if (unit.uses_image_arrays) return *unit.uses_image_arrays;
  for (const std::string& name : unit.callees) {
    const Unit* callee = script.find(unit, name);
    if (callee != nullptr && callee->uses_image_arrays) return *callee->uses_image_arrays;
  }
  return unit.is_tirx;
}

ProgramError call_error(const Unit& callee, const Node& call, const std::string& text) {
  return {call.location, fmt::format("`{}` {}", callee.name, text)};
}

void check_call(Context& context, const Unit& callee, const Node& call, size_t given) {
  const auto require = [&](bool holds, const std::string& text) {
    if (!holds) throw call_error(callee, call, text);
  };
  if (!callee.def) throw AlreadyReported{};
  require(&callee != context.unit && context.callers.size() < kMaxCallDepth,
          fmt::format("is recursive, or calls nest deeper than {}", kMaxCallDepth));
  // Otherwise it is an entry point, whose syntax may be gone.
  require(callee.is_called, "must be called as `Module.name(...)`, or in a statement of its own");
  const size_t count = callee.def->value->children.size();
  require(given == count || (given > count && callee.is_kernel),
          fmt::format("takes {} arguments, but is given {}", count, given));
  require(!callee.is_kernel || !context.here.on_device(), "is a kernel, and cannot be launched from another");
  require((context.script.inlined_bytes += callee.source.text.size()) <= kMaxInlinedBytes,
          fmt::format("cannot be inlined: calls may add at most {} MiB to the input", kMaxInlinedBytes >> 20));
}

/// The operand of a `return` or a `T.ret`. Null for any other statement.
const Node* returned_value(const Statement& statement) {
  const Node* value = statement.value;
  if (statement.kind == Statement::Return) return value != nullptr && !value->is_name("None") ? value : nullptr;
  const bool is_return = statement.kind == Statement::Expression && value->calls("ret") && value->children.size() == 2;
  return is_return ? value->children[1] : nullptr;
}

/// A call's result as one expression, for a place where it may not be evaluated.
Expr without_statements(const Unit& callee, const Node& call, const ir::Block& block, const Expr& result) {
  ir::Bindings values;
  for (const ir::Stmt& stmt : block) {
    const auto* let = stmt->as<ir::Let>();
    if (let == nullptr)
      throw call_error(callee, call, "does more than compute, so it cannot stand where it may not be evaluated");
    values[let->var] = ir::substitute(let->value, values);
  }
  return ir::substitute(result, values);
}

}  // namespace

bool returns_early(const ir::Block& body) {
  return std::ranges::any_of(body, [](const ir::Stmt& stmt) {
    bool found = stmt->as<ir::Jump>() != nullptr && stmt->as<ir::Jump>()->kind == ir::Jump::Return;
    if (stmt->as<ir::Kernel>() == nullptr)
      ir::for_each_block(stmt, [&](const ir::Block& inner) { found = found || returns_early(inner); });
    return found;
  });
}

std::optional<ir::Function> read_entry_point(const Script& script, const Unit& unit, ir::Diagnostics& diagnostics) {
  if (!unit.def) return std::nullopt;
  const Statement& def = *unit.def;
  Context context(script, unit, diagnostics);
  context.uses_image_arrays = uses_image_arrays(script, unit);
  context.location = def.target->location;
  ir::Function function{.name = unit.name, .location = context.location};
  std::vector<Slot> slots(def.value->children.size());
  const bool is_unscheduled = unit.is_unscheduled && !unit.is_kernel && unit.callees.empty();
  function.body = context.collect([&] {
    if (unit.is_packed) {
      throw ProgramError(
          context.location,
          fmt::format("`{}` is a packed host function, which has lost its parameters' shapes", unit.name),
          "dump before `MakePackedAPI`: from `tvm.lower`, or straight after `SplitHostDevice`");
    }
    const auto body = declare_sizes(context, def);
    for_each_parameter(context, def, [&](size_t i, const std::string& name, const Value& annotation) {
      return bind_entry_parameter(context, slots[i], name, annotation);
    });
    // Its statements may touch memory anywhere, so they are read as one kernel, which is taken apart below.
    if (is_unscheduled) enter_kernel(context);
    read_body(context, body, slots, {});
  });
  if (context.has_failed()) return std::nullopt;
  context.attempt([&] {
    drop_last_return(function.body);
    for (const Slot& slot : slots) {
      const auto* var = std::get_if<ir::Var>(&slot);
      function.parameters.push_back(var != nullptr ? ir::Parameter(*var)
                                                   : argument_memory(context, *std::get<0>(slot), def.location));
    }
    function.sizes = find_sizes(context, function);
    if (is_unscheduled) {
      ir::Block statements = function.body.back()->as<ir::Kernel>()->body;
      drop_last_return(statements);
      function.body.pop_back();
      ir::append(function.body, launch_unscheduled(function, statements));
    }
    check_channels(context, function);
    recover_scalar_scopes(function, context.scalars_without_scope);
    function.body = sink_into_virtual_threads(function.body, context.virtual_thread_loops);
    std::vector<size_t> constants;
    for (size_t i = 0; i < slots.size(); ++i) {
      if (unit.constants.contains(std::to_string(i))) constants.push_back(i);
    }
    function = ir::with_constants(std::move(function), constants);
    ir::verify(function);
  });
  return context.has_failed() ? std::nullopt : std::optional(std::move(function));
}

Value inline_call(Context& context, const Unit& callee, const Node& call, Nodes arguments) {
  check_call(context, callee, call, arguments.size());
  const bool wants_value = context.root != &call || context.statement->kind != Statement::Expression;
  const Node* returned = returned_value(callee.def->body.back());
  if (wants_value && returned == nullptr) throw call_error(callee, call, "does not end by returning a value");
  const size_t count = callee.def->value->children.size();
  const Values values = evaluate_all(context, arguments);
  Exprs launch_extents;
  for (size_t i = count; i < values.size(); ++i)
    launch_extents.push_back(to_integer(values[i], arguments[i]->location));

  Expr result;
  ir::Block block;
  {
    // The caller may be in the middle of a statement.
    const Override unit(context.unit, &callee);
    const Override statement(context.statement, context.statement);
    const Override root(context.root, nullptr);
    const Override target(context.target, nullptr);
    context.callers.push_back(std::exchange(context.names, {}));
    block = context.collect([&] {
      std::vector<Slot> slots(count);
      const auto body = declare_sizes(context, *callee.def);
      for_each_parameter(context, *callee.def, [&](size_t i, const std::string& name, const Value& annotation) {
        return bind_argument(context, slots[i], name, annotation, values[i], arguments[i]->location);
      });
      context.location = call.location;
      read_body(context, body.first(body.size() - (returned != nullptr ? 1 : 0)), slots, launch_extents);
      if (returned != nullptr) result = evaluate_expr(context, *returned);
    });
    context.names = std::move(context.callers.back());
    context.callers.pop_back();
  }
  if (wants_value && !result) throw AlreadyReported{};
  drop_last_return(block);
  if (returns_early(block))
    throw call_error(callee, call, "returns before its end, which only an entry point or a kernel can");
  if (context.is_conditional && wants_value) return without_statements(callee, call, block, result);
  context.emit(block);
  return wants_value ? Value(context.snapshot(callee.name, result)) : Value();
}

Value call_packed(const Call& call) {
  const std::string name = call.string("function");
  if (name == "__tvm_set_device") return {};
  const Unit* callee = call.context.script.find(*call.context.unit, name);
  if (callee == nullptr) {
    call.fail(fmt::format("`{}` is not a function of this module", name),
              "give the whole module, and build it without external libraries");
  }
  return inline_call(call.context, *callee, call.node, call.rest());
}

}  // namespace tir2cl::frontend
