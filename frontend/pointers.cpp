// Builtins that make a pointer or a view from a buffer, and accesses that are spelt as calls.

#include <algorithm>

#include "frontend/buffers.h"
#include "frontend/declarations.h"
#include "frontend/expressions.h"
#include "frontend/handlers.h"
#include "frontend/typing.h"
#include "ir/build.h"

namespace tir2cl::frontend {
namespace {

/// The buffer whose method is called.
View receiver(const Call& call) { return evaluate_buffer(call.context, call.node[0][0]); }

Buffer advanced(Buffer pointer, const Expr& elements) {
  pointer.offset = scalar_offset(pointer, {elements});
  return pointer;
}

/// The same elements as `buffer`, in a form whose shape and strides may be changed freely.
Buffer strided(const Buffer& buffer) {
  Buffer result = pointer_to(buffer);
  result.form = Buffer::Array;
  result.shape = buffer.shape;
  result.strides = strides_of(buffer);
  return result;
}

Nodes listed_arguments(const Call& call) { return call.rest().size() == 1 ? entries(call.rest()[0]) : call.rest(); }

/// The elements of `buffer.vload(index)` or `T.load(dtype, pointer, index)`, and of the like stores.
Element named_elements(const Call& call, Type type, bool has_type) {
  const Location location = call.node.location;
  const Node* index = &call["index"];
  if (call.find("buffer") != nullptr) {
    const Expr position = call.expr("index");
    if (!position->type.is_integer()) throw mismatch(index->location, "an integer index", position);
    // A scalar index counts whole vectors, and a vector index counts scalars.
    const Type unit = position->type.is_vector() ? type.element() : type;
    return locate_flat(call.context, retyped(pointer_to(*call.buffer("buffer")), unit), position, location);
  }
  Element element = locate(call.context, *receiver(call), entries(index), location);
  if (has_type && type.is_vector() && !element.type.is_vector()) {
    element.indices.back() = ir::dense(element.indices.back(), type.lanes);
    element.type = element.type.with_lanes(type.lanes);
  }
  return element;
}

/// Null if every lane takes part.
Expr mask_of(const Call& call, int lanes) {
  if (call.find("predicate") == nullptr) return nullptr;
  const Expr mask = cast_to(ir::kBool.with_lanes(lanes), call.value("predicate"), call["predicate"].location);
  return ir::is_constant(mask, 1) ? nullptr : mask;
}

Element one_lane(Element element, int lane) {
  element.indices.back() = ir::lane_of(element.indices.back(), lane);
  element.type = element.type.element();
  return element;
}

}  // namespace

Value address_of(const Call& call) {
  const Node& element = call["element"];
  if (element.kind != Node::Index) return share(pointer_to(*call.buffer("element")));
  const View buffer = evaluate_buffer(call.context, element[0]);
  Buffer pointer = pointer_to(*buffer);
  const Exprs indices = evaluate_indices(call.context, *buffer, element.children.subspan(1), element.location);
  pointer.offset = ir::lane_of(scalar_offset(*buffer, indices), 0);
  return share(std::move(pointer));
}

Value access_pointer(const Call& call) {
  // The type is that of a `T.type_annotation("float32")`, or stands alone.
  const Node* type = &call["ptype"];
  if (type->calls("type_annotation") && type->children.size() == 2) type = type->children[1];
  if (type->kind == Node::Keyword) type = type->children[0];
  const Buffer pointer = retyped(pointer_to(*call.buffer("data")), evaluate_type(call.context, *type));
  return share(advanced(pointer, call.integer("offset")));
}

Value buffer_access_pointer(const Call& call) {
  Buffer pointer = pointer_to(*receiver(call));
  if (call.find("content_lanes") != nullptr) {
    pointer.type =
        pointer.type.with_lanes(checked_lanes(call.constant("content_lanes") * pointer.type.lanes, call.node.location));
  }
  return share(call.find("offset") != nullptr ? advanced(pointer, call.integer("offset")) : pointer);
}

Value add_byte_offset(const Call& call) {
  const Buffer pointer = pointer_to(*call.buffer("data"));
  const Buffer moved = advanced(retyped(pointer, ir::kInt8), call.integer("byte_offset"));
  // It stays a pointer to bytes until a buffer gives it a type, so that no part of the offset is lost.
  return share(call.find("dtype") != nullptr ? retyped(moved, call.type("dtype")) : moved);
}

Value view_buffer(const Call& call) {
  const View buffer = receiver(call);
  check_layout(call);
  if (buffer->parent || !buffer->strides.empty()) call.fail("only a compact buffer can be viewed in another shape");
  Buffer view = *buffer;
  view.form = Buffer::Array;
  if (call.rest().size() == 1 && call.rest()[0]->kind == Node::String) {
    view = retyped(view, evaluate_type(call.context, *call.rest()[0]));
    if (!view.shape.empty())
      view.shape.back() = ir::floor_div(view.shape.back() * buffer->type.bytes(), view.type.bytes());
    return share(std::move(view));
  }
  view.shape =
      call.rest().empty() ? Exprs{volume(buffer->shape)} : evaluate_extents(call.context, listed_arguments(call));
  // An extent of -1 takes what the others leave.
  const auto open = std::ranges::find_if(view.shape, [](const Expr& extent) { return ir::is_constant(extent, -1); });
  if (open != view.shape.end()) *open = ir::floor_div(volume(buffer->shape), volume(view.shape) * -1);
  return share(std::move(view));
}

Value permute_buffer(const Call& call) {
  const Buffer source = strided(*receiver(call));
  Buffer view = source;
  std::vector<bool> is_taken(source.shape.size());
  const Nodes order = listed_arguments(call);
  for (size_t axis = 0; axis < std::max(order.size(), is_taken.size()); ++axis) {
    const size_t from =
        order.size() == is_taken.size() ? evaluate_constant(call.context, *order[axis]) : is_taken.size();
    if (from >= is_taken.size() || is_taken[from]) call.fail("`permute` must name each of the buffer's axes once");
    is_taken[from] = true;
    view.shape[axis] = source.shape[from];
    view.strides[axis] = source.strides[from];
  }
  return share(std::move(view));
}

Value partition_buffer(const Call& call) {
  Buffer view = strided(*receiver(call));
  const Node* counts = &call["num_tiles"];
  const Exprs tiles = evaluate_extents(call.context, entries(counts));
  if (tiles.size() != view.shape.size()) call.fail("`num_tiles` must have an entry for each of the buffer's axes");
  Exprs tile_strides;
  for (size_t axis = 0; axis < tiles.size(); ++axis) {
    view.shape[axis] = ir::floor_div(view.shape[axis], tiles[axis]);
    tile_strides.push_back(view.strides[axis] * view.shape[axis]);
  }
  view.shape.insert(view.shape.begin(), tiles.begin(), tiles.end());
  view.strides.insert(view.strides.begin(), tile_strides.begin(), tile_strides.end());
  return share(std::move(view));
}

Value explicit_load(const Call& call) {
  const bool has_type = call.find("dtype") != nullptr;
  const Element element = named_elements(call, has_type ? call.type("dtype") : Type(), has_type);
  const Expr mask = mask_of(call, element.type.lanes);
  if (!mask) return load(element);
  return ir::per_lane(element.type.lanes,
                      [&](int lane) { return ir::guarded(ir::lane_of(mask, lane), load(one_lane(element, lane))); });
}

Value explicit_store(const Call& call) {
  Context& context = call.context;
  if (!call.is_root()) call.fail("a store must be a statement of its own");
  const Location location = call["value"].location;
  const Value value = call.value("value");
  Element element = named_elements(call, to_expr(value, location)->type, true);
  Expr mask = mask_of(call, element.type.lanes);
  if (!mask) {
    store(context, element, value, location);
    return {};
  }
  // All lanes are read before any is written.
  const auto keep = [&](const char* name, const Expr& expr) {
    return expr->reads_memory ? context.emit_let(ir::make_var(name, expr->type), expr) : expr;
  };
  const Expr whole = keep("value", convert(element.type, value, location));
  mask = keep("mask", mask);
  for (Expr& index : element.indices) index = keep("index", index);
  for (int lane = 0; lane < element.type.lanes; ++lane) {
    context.emit(ir::when(ir::lane_of(mask, lane), context.collect([&] {
      store(context, one_lane(element, lane), ir::lane_of(whole, lane), location);
    })));
  }
  return {};
}

}  // namespace tir2cl::frontend
