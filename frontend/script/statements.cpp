#include "frontend/script/statements.h"

#include <fmt/core.h>

#include <algorithm>

#include "frontend/script/buffers.h"
#include "frontend/script/expressions.h"
#include "frontend/script/handlers.h"
#include "frontend/script/memories.h"
#include "frontend/script/textures.h"
#include "frontend/script/threads.h"
#include "frontend/script/typing.h"
#include "frontend/script/unscheduled.h"
#include "ir/build.h"

namespace tir2cl::frontend {
namespace {

std::string_view name_of(const Node& target) {
  if (target.kind != Node::Name) throw ProgramError(target.location, "expected a name here");
  return target.text;
}

/// Evaluates what a statement consists of, or binds to `target`.
Value evaluate_root(Context& context, const Node& value, const Node* target) {
  context.root = &value;
  context.target = target;
  return evaluate(context, value);
}

/// Calls `bind` on each name of `target` with its part of `value`.
template <class F>
void unpack(const Node& target, const Value& value, const F& bind) {
  const Values* parts = value.as<Values>();
  if (target.kind != Node::List) return bind(target, value);
  const size_t count = parts != nullptr ? parts->size() : 1;
  if (count != target.children.size()) {
    throw ProgramError(target.location, fmt::format("there are {} names here, but {} value{}", target.children.size(),
                                                    count, count == 1 ? "" : "s"));
  }
  for (size_t i = 0; i < count; ++i) bind(target[i], parts != nullptr ? (*parts)[i] : value);
}

/// Names what a builtin made, which needs no Let.
void bind_names(Context& context, const Node& target, const Value& value) {
  unpack(target, value, [&](const Node& name, const Value& part) {
    if (part.is_none()) throw ProgramError(name.location, "there is no value to give this name");
    context.names.bind(name_of(name), part);
  });
}

void poison(Context& context, const Node* target) {
  if (target == nullptr) return;
  if (target->kind == Node::Name) context.names.bind(target->text, Poison{});
  if (target->kind == Node::List) {
    for (const Node* name : target->children) poison(context, name);
  }
}

const Builtin* builtin_of(const Context& context, const Node& value) {
  const Signature* signature = value.kind == Node::Call ? find_builtin(dialect_name(context, value[0])) : nullptr;
  return signature != nullptr ? signature->builtin : nullptr;
}

/// The variable, with a memory of its own, that `name` stands for.
View variable_named(const Context& context, const Node& name) {
  const Value* value = name.kind == Node::Name ? context.names.find(name.text) : nullptr;
  const View* view = value != nullptr ? value->as<View>() : nullptr;
  return view != nullptr && (*view)->form == Buffer::Scalar ? *view : nullptr;
}

Element locate_target(Context& context, const Node& target) {
  if (const View variable = variable_named(context, target)) return locate(context, *variable, {}, target.location);
  if (target.kind != Node::Index)
    throw ProgramError(target.location, "only a name or a buffer's element can be assigned to");
  return locate(context, *evaluate_buffer(context, target[0]), target.children.subspan(1), target.location);
}

/// `name = value` or `name: annotation = value`, once the value is known.
void assign_name(Context& context, const Node& name, const Value& value, const Value& annotation) {
  const Statement& statement = *context.statement;
  const bool is_plain = statement.annotation == nullptr && value.is_number();
  if (is_plain && variable_named(context, name))
    return store(context, locate_target(context, name), value, statement.value->location);
  if (value.is_number() && context.unit->variables.contains(&statement) && !context.unbound_variable(name.text)) {
    const Type type = annotation.as<Type>() != nullptr ? *annotation.as<Type>() : to_expr(value, name.location)->type;
    context.names.bind(name.text, allocate_scalar(context, name.text, type));
    return store(context, locate_target(context, name), value, statement.value->location);
  }
  const Value* old = context.names.find(name.text);
  if (is_plain && old != nullptr && old->is_number() && context.names.is_outer(name.text) &&
      !(old->as<Expr>() != nullptr && context.declared.contains((*old->as<Expr>())->var))) {
    throw ProgramError(name.location, fmt::format("`{}` cannot be changed from an inner block", name.text),
                       "copy it to a new name first, and change that");
  }
  define(context, name, value, annotation);
}

void assign(Context& context, const Statement& statement) {
  const Node& target = *statement.target;
  context.root = context.target = nullptr;
  const Value annotation = statement.annotation != nullptr ? evaluate(context, *statement.annotation) : Value();
  if (statement.value == nullptr) {
    if (annotation.as<Type>() == nullptr) throw mismatch(statement.annotation->location, "a type", annotation);
    return context.names.bind(name_of(target), allocate_scalar(context, target.text, *annotation.as<Type>()));
  }
  const Value value = evaluate_root(context, *statement.value, &target);
  const Builtin* builtin = builtin_of(context, *statement.value);
  if ((builtin != nullptr && builtin->place == Builtin::Statement) || declares_variables(statement))
    return bind_names(context, target, value);
  if (target.kind == Node::Index)
    return store(context, locate_target(context, target), value, statement.value->location);
  // In `a, b = b, a` both are read before either is written.
  Value kept = value;
  if (auto* parts = std::get_if<Values>(&kept); parts != nullptr && target.kind == Node::List) {
    for (Value& part : *parts) {
      if (const auto* expr = part.as<Expr>()) part = context.snapshot("value", *expr);
    }
  }
  unpack(target, kept, [&](const Node& place, const Value& part) {
    if (place.kind == Node::Name) return assign_name(context, place, part, annotation);
    store(context, locate_target(context, place), part, statement.value->location);
  });
}

void update(Context& context, const Statement& statement) {
  const Node& target = *statement.target;
  context.root = context.target = nullptr;
  const Value change = evaluate(context, *statement.value);
  const auto updated = [&](const Value& old) {
    return evaluate_operator(context, statement.op, old, change, statement.location);
  };
  if (target.kind == Node::Name && !variable_named(context, target))
    return assign_name(context, target, updated(evaluate(context, target)), {});
  const Element element = locate_target(context, target);
  store(context, element, updated(load(element)), statement.value->location);
}

void emit_assert(Context& context, const Node& condition, const Node* message) {
  // From 0.24 the message is a kind of error and a list of parts.
  if (message != nullptr && message->kind == Node::List && message->children.size() == 2)
    message = message->children[1];
  std::string text;
  for (const Node* part : message != nullptr ? entries(message) : Nodes()) {
    if (part->kind == Node::String) text += string_value(part->text);
  }
  context.emit(ir::Assert{to_scalar_condition(evaluate(context, condition), condition.location), text});
}

void emit_return(Context& context, const Node* value) {
  if (value != nullptr && !value->is_name("None") && constant_value(evaluate_expr(context, *value)) != 0) {
    throw ProgramError(value->location, "a function that launches kernels cannot return a value",
                       "store it in a buffer");
  }
  context.emit(ir::Jump{ir::Jump::Return});
}

void discard(Context& context, const Node& node) {
  // A docstring, or Python's placeholder.
  if (node.kind == Node::String || node.is_name("...")) return;
  const Value value = evaluate_root(context, node, nullptr);
  const Builtin* builtin = builtin_of(context, node);
  if (value.as<Expr>() == nullptr || (*value.as<Expr>())->op == Op::Const ||
      (builtin != nullptr && builtin->place == Builtin::Statement))
    return;
  context.diagnostics.push_back({ir::Diagnostic::Warning, node.location,
                                 "this value is not used, so the line does nothing",
                                 node.op == Symbol::Equal ? "to assign, write `=`" : ""});
}

/// The condition of an `if` or a `while`. After an error any will do, so that the body is still checked.
Expr read_condition(Context& context, const Statement& statement) {
  Expr condition = ir::boolean(false);
  context.attempt([&] {
    const Node& node = *statement.value;
    context.root = context.target = nullptr;
    condition = to_scalar_condition(
        statement.kind == Statement::While ? evaluate_lazily(context, node) : evaluate(context, node), node.location);
  });
  return condition;
}

void enter_loop(Context& context, const Statement& statement) {
  const Node& range = *statement.value;
  const Builtin* builtin = builtin_of(context, range);
  if (range.kind != Node::Call || (builtin != nullptr && builtin->place != Builtin::Loop)) {
    throw ProgramError(range.location, "expected `range`, `T.grid` or another kind of loop here");
  }
  const size_t depth = context.depth();
  Value variables = evaluate_root(context, range, statement.target);
  if (context.depth() == depth) throw ProgramError(range.location, "this makes no loop");
  if (const auto* list = variables.as<Values>(); list != nullptr && statement.target->kind != Node::List) {
    if (list->size() != 1)
      throw ProgramError(statement.target->location, fmt::format("this loop needs {} names", list->size()));
    variables = Value(list->front());
  }
  bind_names(context, *statement.target, variables);
}

void enter_scopes(Context& context, const Statement& statement) {
  for (size_t i = 0; i < statement.value->children.size(); ++i) {
    const Node& subject = (*statement.value)[i];
    const Node* target = statement.target->children[i];
    const Value value = evaluate_root(context, subject, target);
    if (target != nullptr) bind_names(context, *target, value);
  }
}

ir::Block read_block(Context& context, const std::vector<Statement>& body) {
  return body.empty() ? ir::Block() : context.collect([&] { read_statements(context, body); });
}

/// A `for` or a `with`.
void read_compound(Context& context, const Statement& statement) {
  context.scope([&] {
    const auto enter = statement.kind == Statement::For ? enter_loop : enter_scopes;
    if (!context.attempt([&] { enter(context, statement); })) poison(context, statement.target);
    read_statements(context, statement.body);
  });
}

/// The nest may touch memory, so it is read as the body of a kernel, and then gets threads.
void read_unscheduled_nest(Context& context, const Statement& statement) {
  const ir::Block kernel = context.collect([&] {
    enter_kernel(context);
    read_compound(context, statement);
  });
  if (context.has_failed()) return;
  ir::Function around{.location = statement.location};
  for (const auto& [var, fate] : context.declared) {
    if (fate == Context::Size) around.sizes.push_back(var);
  }
  context.emit(launch_unscheduled(around, kernel.back()->as<ir::Kernel>()->body));
}

void read_statement(Context& context, const Statement& statement) {
  switch (statement.kind) {
    case Statement::Pass: return;
    case Statement::Break: return context.emit(ir::Jump{ir::Jump::Break});
    case Statement::Continue: return context.emit(ir::Jump{ir::Jump::Continue});
    case Statement::Return: return emit_return(context, statement.value);
    case Statement::Expression: return discard(context, *statement.value);
    case Statement::Assign: return assign(context, statement);
    case Statement::Update: return update(context, statement);
    case Statement::Assert: {
      const Nodes parts = entries(statement.value);
      if (parts.empty()) throw ProgramError(statement.location, "expected a condition after `assert`");
      return emit_assert(context, *parts[0], parts.size() > 1 ? parts[1] : nullptr);
    }
    case Statement::If:
    case Statement::Elif:
      return context.emit(ir::If{read_condition(context, statement), read_block(context, statement.body),
                                 read_block(context, statement.otherwise)});
    case Statement::Else: return read_statements(context, statement.body);
    case Statement::While:
      return context.emit(ir::While{read_condition(context, statement), read_block(context, statement.body)});
    case Statement::For:
    case Statement::With:
      if (!context.here.on_device() && is_unscheduled_nest(*context.unit, statement))
        return read_unscheduled_nest(context, statement);
      return read_compound(context, statement);
    case Statement::Def:
    case Statement::Decorator: throw ProgramError(statement.location, "a function cannot be defined inside a PrimFunc");
  }
}

}  // namespace

void read_statements(Context& context, std::span<const Statement> statements) {
  for (const Statement& statement : statements) {
    if (context.has_given_up()) return;
    context.statement = &statement;
    context.location = statement.location;
    if (!context.attempt([&] { read_statement(context, statement); }) && !statement.is_compound())
      poison(context, statement.target);
  }
}

void define(Context& context, const Node& name, const Value& value, const Value& annotation) {
  const std::string text(name_of(name));
  if (const auto* texture = value.as<std::shared_ptr<const NewTexture>>()) {
    const std::shared_ptr<PointerStorage> storage = storage_for(context, text);
    const auto element =
        annotation.as<View>() != nullptr ? (*annotation.as<View>())->storage->pointee : storage->pointee;
    if (!element) {
      throw ProgramError(name.location, fmt::format("the element type of the texture `{}` is not given", text),
                         fmt::format("write `{}: T.handle(\"float32\", \"global.texture\") = ...`", text));
    }
    create_texture(context, *storage, **texture, element->element());
    return context.names.bind(name.text, share({.form = Buffer::Pointer, .storage = storage, .type = *element}));
  }
  if (value.is_none()) throw ProgramError(name.location, "there is no value to give this name");
  if (!annotation.is_none() && value.is_number() != (annotation.as<Type>() != nullptr)) {
    throw mismatch(name.location, annotation.as<Type>() != nullptr ? "a number" : "a pointer", value);
  }
  ir::Var var = context.unbound_variable(name.text);
  if (!value.is_number() || (value.is_literal() && annotation.is_none() && !var))
    return context.names.bind(name.text, value);
  const Type type = annotation.as<Type>() != nullptr ? *annotation.as<Type>()
                    : var                            ? var->type
                                                     : to_expr(value, name.location)->type;
  Expr expr = convert(type, value, name.location);
  // An atomic has made its own Let, under this name.
  const auto let = context.lets.find(expr->var);
  if (let != context.lets.end() && let->second->op == Op::Atomic && expr->var->name == text)
    return context.names.bind(name.text, expr);
  if (var && var->type == type) {
    context.declared[var] = Context::Bound;
  } else {
    var = ir::make_var(text, type);
  }
  context.names.bind(name.text, context.emit_let(var, expr));
}

Expr declare_named(const Call& call, Type type) {
  Context& context = call.context;
  const std::string name = call.target_name("");
  if (name.empty()) call.fail(fmt::format("`{}` needs a value here", call.node[0].source));
  // Up to 0.15, a size that only a kernel's extents use is not passed to it.
  for (const Names& caller : context.callers) {
    const Value* outer = context.unit->is_kernel ? caller.find(name) : nullptr;
    const Expr* size = outer != nullptr ? outer->as<Expr>() : nullptr;
    if (size != nullptr && (*size)->type == type) return *size;
  }
  return context.declare_variable(name, type);
}

bool declares_variables(const Statement& statement) {
  if (statement.kind != Statement::Assign || statement.value == nullptr) return false;
  return std::ranges::all_of(entries(statement.value), [](const Node* node) {
    if (node->calls("var")) return true;
    return node->kind == Node::Call && ir::parse_type((*node)[0].text) &&
           (node->children.size() == 1 || (*node)[1].text == "is_size_var");
  });
}

Value let_statement(const Call& call) {
  Context& context = call.context;
  const Node* name = call.find("var") != nullptr ? call.find("var") : context.target;
  if (name == nullptr) call.fail("this binds no name");
  const Value annotation = call.find("type_annotation") != nullptr ? call.value("type_annotation") : Value();
  const Value value = evaluate_root(context, call["value"], name);
  define(context, *name,
         value.is_literal() && annotation.is_none() && name == context.target ? to_expr(value, name->location) : value,
         annotation);
  return *context.names.find(name->text);
}

Value assert_statement(const Call& call) {
  emit_assert(call.context, call["condition"], call.find("message"));
  return {};
}

Value evaluate_statement(const Call& call) {
  evaluate_root(call.context, call["value"], nullptr);
  return {};
}

Value jump_statement(const Call& call) {
  if (call.variant == ir::Jump::Return) {
    emit_return(call.context, call.find("value"));
  } else {
    call.context.emit(ir::Jump{static_cast<ir::Jump::Kind>(call.variant)});
  }
  return {};
}

}  // namespace tir2cl::frontend
