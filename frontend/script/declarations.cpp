// Reads the calls that declare a buffer: its shape and strides, and the memory that it allocates or aliases.

#include "frontend/script/declarations.h"

#include <fmt/core.h>

#include "frontend/limits.h"
#include "frontend/script/buffers.h"
#include "frontend/script/expressions.h"
#include "frontend/script/handlers.h"
#include "frontend/script/memories.h"
#include "frontend/script/textures.h"
#include "frontend/script/typing.h"
#include "ir/build.h"
#include "support/half.h"

namespace tir2cl::frontend {
namespace {

/// A constant extent gets the type of a literal, whatever type the text gave it.
Expr narrowed(const Expr& expr) {
  const auto value = constant_value(expr);
  return value ? to_expr(*value, {}) : expr;
}

/// The shape, type, strides and offset that a declaration gives. It has no storage yet.
Buffer read_layout(const Call& call, Type default_type = ir::kFloat32) {
  Context& context = call.context;
  Buffer layout{.type = call.find("dtype") != nullptr ? call.type("dtype") : default_type};
  if (const Node* shape = call.find("shape")) layout.shape = evaluate_extents(context, entries(shape));
  if (const Node* strides = call.find("strides")) layout.strides = evaluate_extents(context, entries(strides));
  if (const Node* offset = call.find("elem_offset"))
    layout.offset = evaluate_extents(context, {&offset, 1})[0] * layout.type.lanes;
  if (call.find("byte_offset") != nullptr)
    layout.offset = ir::floor_div(call.integer("byte_offset"), layout.type.bits / 8);
  apply_layout(call, layout);
  if (!layout.strides.empty() && layout.strides.size() != layout.shape.size()) {
    call.fail(fmt::format("this buffer has {} axes, but {} strides", layout.shape.size(), layout.strides.size()));
  }
  if (layout.offset && ir::is_constant(layout.offset, 0)) layout.offset = nullptr;
  return layout;
}

bool is_unbound(const Context& context, const Expr& expr) { return expr && context.is_unbound(expr->var); }

/// A parameter is compact unless the text says otherwise, so that is what its unknown strides and offset are.
Buffer settle_parameter(Context& context, Buffer layout) {
  const Buffer compact{.type = layout.type, .shape = layout.shape};
  const Exprs strides = strides_of(compact);
  const Buffer unknowns = layout;
  for (const ir::Var& var : context.dependencies(layout.shape)) {
    if (context.callers.empty() && context.is_unbound(var)) context.declared[var] = Context::Size;
  }
  for (size_t axis = 0; axis < layout.strides.size(); ++axis) {
    if (is_unbound(context, layout.strides[axis])) layout.strides[axis] = strides[axis];
  }
  if (is_unbound(context, layout.offset)) layout.offset = nullptr;
  if (ir::equal(layout.strides, strides)) layout.strides.clear();
  bind_layout(context, unknowns, compact);
  return layout;
}

/// Lays `layout` over the memory that `pointer` points to.
View alias(const Call& call, Buffer layout, const Buffer& pointer) {
  Context& context = call.context;
  PointerStorage& storage = *pointer.storage;
  const std::string scope = call.string("scope", storage.scope);
  if (storage.is_parameter && !storage.memory) {
    // A kernel's own view of a texture may be flat, which says nothing of the image.
    if (call.name == "match_buffer" || !is_texture_scope(scope)) {
      layout = settle_parameter(context, layout);
      place_parameter(context, storage, layout, scope);
    }
  }
  const Expr base = retyped(pointer_to(pointer), layout.type).offset;
  if (base) layout.offset = layout.offset ? base + layout.offset : base;
  layout.storage = pointer.storage;
  return share(std::move(layout));
}

View allocation(const Call& call, Buffer layout, std::string scope) {
  layout.storage = storage_for(call.context, call.target_name("buffer"));
  layout.storage->scope = std::move(scope);
  allocate(call.context, *layout.storage, layout);
  return share(std::move(layout));
}

/// A declaration with `data=`.
View alias_of_data(const Call& call, Buffer layout) {
  const Value data = call["data"].kind == Node::Name ? call.buffer("data") : call.value("data");
  if (const auto* texture = data.as<std::shared_ptr<const NewTexture>>()) {
    layout.storage = storage_for(call.context, call.target_name("texture"));
    create_texture(call.context, *layout.storage, **texture, layout.type.element());
    return share(std::move(layout));
  }
  if (data.as<View>() == nullptr) throw mismatch(call["data"].location, "a pointer", data);
  return alias(call, std::move(layout), **data.as<View>());
}

/// `T.match_buffer(A[i, 4:8], ...)`.
View match_region(const Call& call, const Node& source) {
  Context& context = call.context;
  const View whole = evaluate_buffer(context, source[0]);
  const Buffer& parent = *whole;
  Exprs origin;
  Exprs shape;
  const Nodes ranges = source.children.size() == 2 ? entries(source.children[1]) : source.children.subspan(1);
  if (ranges.size() != parent.shape.size())
    call.fail(fmt::format("this region needs a range for each of {} axes", parent.shape.size()));
  for (const Node* range : ranges) {
    const bool is_slice = range->kind == Node::Slice;
    const Node* start = is_slice ? range->children[0] : range;
    if (is_slice && range->children[2] != nullptr) throw ProgramError(range->location, "a region cannot have a step");
    const Expr first = start != nullptr ? evaluate_integer(context, *start) : ir::int32(0);
    const Expr end = !is_slice                       ? first + 1
                     : range->children[1] != nullptr ? evaluate_integer(context, (*range)[1])
                                                     : parent.shape[origin.size()];
    const auto extent = constant_difference(end, first);
    shape.push_back(extent ? to_expr(*extent, range->location) : end - first);
    origin.push_back(first);
  }
  const Buffer formal = read_layout(call, parent.type);
  if (formal.type != parent.type || formal.shape.size() > shape.size()) {
    call.fail("this buffer's type or number of axes does not match its region");
  }
  if (call.find("shape") != nullptr) shape.erase(shape.begin(), shape.end() - std::ssize(formal.shape));
  Buffer region = region_of(whole, std::move(origin), std::move(shape));
  bind_layout(context, formal, region);
  return share(std::move(region));
}

Expr constant_element(Context& context, const Node& node, Type type) {
  const Value value = evaluate(context, node);
  if (const auto* text = value.as<std::string>(); text != nullptr && type.is_float()) {
    return ir::float_constant(type, quoted_float(*text, node.location));
  }
  // The printer gives the bits of a half.
  if (const auto* bits = value.as<int64_t>())
    return type.is_half() ? ir::float_constant(type, from_half_bits(*bits)) : ir::constant(type, *bits);
  Expr element = convert(type, value, node.location);
  if (element->op != Op::Const)
    throw ProgramError(node.location, fmt::format("expected a `{}` constant", to_string(type)));
  return element;
}

}  // namespace

Exprs evaluate_extents(Context& context, Nodes nodes) {
  Exprs extents;
  double count = 1;
  for (const Node* node : nodes) {
    const bool is_quoted = node->kind == Node::String;
    const Type implicit = context.unit->is_tirx ? ir::kInt64 : ir::kInt32;
    const Override quoted(context.implicit_type, is_quoted ? std::optional(implicit) : std::nullopt);
    const Value value = evaluate(context, is_quoted ? context.parse(string_value(node->text), node->location) : *node);
    for (const Value& entry : value.as<Values>() != nullptr ? *value.as<Values>() : Values{value}) {
      if (extents.size() == kMaxListLength)
        throw ProgramError(node->location, fmt::format("a buffer can have at most {} axes", kMaxListLength));
      extents.push_back(narrowed(to_integer(entry, node->location)));
      count *= static_cast<double>(ir::as_int(extents.back()).value_or(1));
    }
  }
  // Small constants widen no index, but a large buffer needs wide ones.
  if (count * 16 > INT32_MAX) {
    for (Expr& extent : extents) extent = ir::constant(ir::kInt64, 0) + extent;
  }
  return extents;
}

void apply_layout(const Call& call, Buffer& buffer) {
  const Node* layout = call.find("layout");
  if (layout == nullptr || (layout->kind == Node::String && string_value(layout->text) == "default")) return;
  // `T.TileLayout(T.S[shape:strides])` over the buffer's own shape is only another way to give strides.
  const Node* spec = layout->calls("TileLayout") && layout->children.size() == 2 ? layout->children[1] : nullptr;
  if (spec != nullptr && spec->kind == Node::Index && spec->children.size() == 2 && (*spec)[1].kind == Node::Slice) {
    const Nodes parts = (*spec)[1].children;
    if (parts[0] != nullptr && parts[1] != nullptr &&
        ir::equal(evaluate_extents(call.context, entries(parts[0])), buffer.shape)) {
      buffer.strides = evaluate_extents(call.context, entries(parts[1]));
      if (buffer.strides.size() == buffer.shape.size()) return;
    }
  }
  throw ProgramError(layout->location, "tir2cl does not read this layout of the tile dialect",
                     "dump after `LowerTIRx`");
}

void bind_layout(Context& context, const Buffer& formal, const Buffer& actual) {
  const auto bind = [&](const Expr& unknown, const Expr& value) {
    if (!is_unbound(context, unknown) || ir::equal(unknown, value)) return;
    context.declared[unknown->var] = Context::Bound;
    context.emit_let(unknown->var, ir::cast(unknown->type, value));
  };
  const auto bind_all = [&](const Exprs& unknowns, const Exprs& values) {
    for (size_t axis = 0; axis < unknowns.size() && unknowns.size() == values.size(); ++axis)
      bind(unknowns[axis], values[axis]);
  };
  bind_all(formal.shape, actual.shape);
  bind_all(formal.strides, strides_of(actual));
  const Expr offset = pointer_to(actual).offset;
  bind(formal.offset, offset ? offset : ir::int32(0));
}

Value declare_handle(const Call& call) {
  const Node* type = call.find("dtype");
  const std::string_view text = type != nullptr ? type->source : "";
  const bool is_typed = text.size() > 2 && !contains(text, "void") && !contains(text, "handle");
  View pointer =
      new_pointer(is_typed ? std::optional(call.type("dtype")) : std::nullopt, call.string("storage_scope", ""));
  pointer->storage->name = call.target_name("handle");
  pointer->storage->is_declared = true;
  return pointer;
}

Value declare_buffer(const Call& call) {
  Buffer layout = read_layout(call);
  if (call.find("data") != nullptr) return alias_of_data(call, std::move(layout));
  layout.storage =
      std::make_shared<PointerStorage>(PointerStorage{call.target_name("buffer"), call.string("scope", "")});
  if (call.context.statement->kind == Statement::Def) layout = settle_parameter(call.context, layout);
  return share(std::move(layout));
}

Value allocate_buffer(const Call& call) {
  if (call.find("data") != nullptr) return alias_of_data(call, read_layout(call));
  const char* scope = call.name == "alloc_local" ? "local" : call.name == "alloc_shared" ? "shared" : "global";
  return allocation(call, read_layout(call), call.string("scope", scope));
}

Value declare_scalar(const Call& call) {
  Buffer layout = read_layout(call);
  layout.form = Buffer::Scalar;
  layout.shape = {ir::int32(1)};
  if (call.find("data") != nullptr) return alias_of_data(call, std::move(layout));
  const char* scope = call.name == "local_scalar" ? "local" : call.name == "shared_scalar" ? "shared" : "global";
  return allocation(call, std::move(layout), call.string("scope", scope));
}

Value allocate_raw(const Call& call) {
  // An allocation whose condition is false is never used, so making it anyway changes nothing.
  const Node* extents = &call["extents"];
  return allocation(call, {.type = call.type("dtype"), .shape = evaluate_extents(call.context, entries(extents))},
                    call.string("scope", "global"));
}

Value allocate_constant(const Call& call) {
  Context& context = call.context;
  const Node* extents = &call["extents"];
  const Node* data = &call["data"];
  const Buffer layout{.storage = storage_for(context, call.target_name("constants")),
                      .type = call.type("dtype"),
                      .shape = evaluate_extents(context, entries(extents))};
  make_memory(context, *layout.storage, layout, ir::Scope::Constant);
  ir::MemoryNode memory = *layout.storage->memory;
  const int64_t count = to_constant(ir::element_count(layout.storage->memory), extents->location);
  for (const Node* element : entries(data)) {
    if (!element->is_name("...")) memory.values.push_back(constant_element(context, *element, memory.type));
  }
  if (std::ssize(memory.values) != count) {
    call.fail(
        fmt::format("this constant array has {} elements, but the text gives {}", count, memory.values.size()),
        std::ssize(memory.values) < count
            ? "TVM's printer cuts long arrays short: build without `link-params`, so that constants are parameters"
            : "");
  }
  layout.storage->memory = std::make_shared<const ir::MemoryNode>(std::move(memory));
  context.emit(ir::Alloc{layout.storage->memory});
  return share(layout);
}

Value match_buffer(const Call& call) {
  if (call["param"].kind == Node::Index) return match_region(call, call["param"]);
  const View source = call.buffer("param");
  const Buffer layout = read_layout(call);
  if (call.find("shape") == nullptr) call.fail("`match_buffer` needs the shape of a parameter");
  if (const PointerStorage& storage = *source->storage; storage.memory) {
    bind_layout(call.context, layout, {.type = layout.type, .shape = storage.shape});
  }
  return alias(call, layout, *source);
}

}  // namespace tir2cl::frontend
