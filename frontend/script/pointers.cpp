// Builtins that make a pointer or a view from a buffer, and accesses that are spelt as calls.

#include <algorithm>

#include "frontend/script/buffers.h"
#include "frontend/script/declarations.h"
#include "frontend/script/expressions.h"
#include "frontend/script/handlers.h"
#include "frontend/script/typing.h"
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
Element named_elements(const Call& call, Type type) {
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
  if (type.is_vector() && !element.type.is_vector()) {
    element.indices.back() = ir::dense(element.indices.back(), type.lanes);
    element.type = element.type.with_lanes(type.lanes);
  }
  return element;
}

/// Null if every lane takes part.
Expr mask_of(const Call& call, const Node* node, int lanes) {
  if (node == nullptr) return nullptr;
  const Expr mask = cast_to(ir::kBool.with_lanes(lanes), evaluate(call.context, *node), node->location);
  return ir::is_constant(mask, 1) ? nullptr : mask;
}

Element one_lane(Element element, int lane) {
  element.indices.back() = ir::lane_of(element.indices.back(), lane);
  element.type = element.type.element();
  return element;
}

Expr load_where(const Call& call, const Element& element, const Node* predicate) {
  const Expr mask = mask_of(call, predicate, element.type.lanes);
  if (!mask) return load(element);
  return ir::per_lane(element.type.lanes,
                      [&](int lane) { return ir::guarded(ir::lane_of(mask, lane), load(one_lane(element, lane))); });
}

void store_where(const Call& call, Element element, const Value& value, const Node* predicate) {
  Context& context = call.context;
  call.require_root();
  const Location location = call["value"].location;
  Expr mask = mask_of(call, predicate, element.type.lanes);
  if (!mask) return store(context, element, value, location);
  // All lanes are read before any is written.
  const Expr whole = context.snapshot("value", convert(element.type, value, location));
  mask = context.snapshot("mask", mask);
  for (Expr& index : element.indices) index = context.snapshot("index", index);
  for (int lane = 0; lane < element.type.lanes; ++lane) {
    context.emit(ir::when(ir::lane_of(mask, lane), context.collect([&] {
      store(context, one_lane(element, lane), ir::lane_of(whole, lane), location);
    })));
  }
}

/// The elements of a call that ends in indices and a mask.
Element masked_elements(const Call& call) {
  if (call.rest().size() < 2) call.require_rest(2);
  return locate(call.context, *call.buffer("buffer"), call.rest().first(call.rest().size() - 1), call.node.location);
}

View address(Context& context, const Buffer& buffer, Nodes subscripts, Location location) {
  Buffer pointer = pointer_to(buffer);
  pointer.offset = ir::lane_of(scalar_offset(buffer, evaluate_indices(context, buffer, subscripts, location)), 0);
  return share(std::move(pointer));
}

}  // namespace

Value address_of(const Call& call) {
  const Node& element = call["element"];
  if (element.kind != Node::Index) return share(pointer_to(*call.buffer("element")));
  return address(call.context, *evaluate_buffer(call.context, element[0]), element.children.subspan(1),
                 element.location);
}

Value pointer_to_element(const Call& call) {
  const Node* indices = &call["indices"];
  return address(call.context, *receiver(call), entries(indices), call.node.location);
}

Value access_pointer(const Call& call) {
  const Buffer pointer = retyped(pointer_to(*call.buffer("data")), call.type("ptype"));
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
  apply_layout(call, view);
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

Value masked_load(const Call& call) {
  const Element element = masked_elements(call);
  return load_where(call, element, call.rest().back());
}

Value masked_store(const Call& call) {
  const Element element = masked_elements(call);
  store_where(call, element, call.value("value"), call.rest().back());
  return {};
}

Value explicit_load(const Call& call) {
  const Type type = call.find("dtype") != nullptr ? call.type("dtype") : Type();
  return load_where(call, named_elements(call, type), call.find("predicate"));
}

Value explicit_store(const Call& call) {
  const Value value = call.value("value");
  store_where(call, named_elements(call, to_expr(value, call["value"].location)->type), value, call.find("predicate"));
  return {};
}

}  // namespace tir2cl::frontend
