#include "frontend/script/buffers.h"

#include <fmt/core.h>

#include <algorithm>

#include "frontend/script/expressions.h"
#include "frontend/script/memories.h"
#include "frontend/script/suggest.h"
#include "frontend/script/textures.h"
#include "frontend/script/typing.h"
#include "ir/build.h"

namespace tir2cl::frontend {
namespace {

// Arithmetic on indices that keeps a ramp a ramp.

Expr ramp_like(const Expr& model, const Expr& base, const Expr& stride) {
  return ir::ramp(base, ir::constant(base->type, 0) + stride, model->type.lanes);
}

Expr plus(const Expr& a, const Expr& b) {
  if (a->type.is_vector() && b->type.is_vector() && a->type.lanes != b->type.lanes) {
    throw ProgramError({}, fmt::format("the indices' lanes disagree: {} and {}", a->type.lanes, b->type.lanes));
  }
  if (b->op == Op::Ramp && !a->type.is_vector()) return ramp_like(b, a + b->args[0], b->args[1]);
  if (a->op == Op::Ramp && !b->type.is_vector()) return ramp_like(a, a->args[0] + b, a->args[1]);
  return a + b;
}

Expr times(const Expr& index, const Expr& factor) {
  if (ir::is_constant(factor, 1)) return index;
  return index->op == Op::Ramp ? ramp_like(index, index->args[0] * factor, index->args[1] * factor) : index * factor;
}

/// From the position of each vector's first scalar to those of all of them.
Expr spread(const Expr& first, int lanes, Location location) {
  if (lanes == 1) return first;
  const int total = checked_lanes(first->type.lanes * lanes, location);
  if (!first->type.is_vector()) return ir::dense(first, lanes);
  if (first->op == Op::Ramp && ir::is_constant(first->args[1], lanes)) return ir::dense(first->args[0], total);
  return ir::per_lane(total, [&](int lane) { return ir::lane_of(first, lane / lanes) + lane % lanes; });
}

int64_t slice_span(Context& context, const Node& slice, const Expr& start, const Expr& axis_extent) {
  const Node* stop = slice.children[1];
  // TVM prints the stop as the start plus a number, which need not be built.
  if (stop != nullptr && slice.children[0] != nullptr && stop->kind == Node::Binary && stop->op == Symbol::Plus &&
      (*stop)[1].kind == Node::Integer && (*stop)[0].source == slice[0].source) {
    return evaluate_constant(context, (*stop)[1]);
  }
  const Expr end = stop != nullptr ? evaluate_integer(context, *stop) : axis_extent;
  if (const auto span = end ? constant_difference(end, start) : std::nullopt) return *span;
  throw ProgramError(slice.location, "this slice has no constant number of lanes", "write it as `start:start + 4`");
}

Expr evaluate_slice(Context& context, const Node& slice, const Expr& axis_extent) {
  const Expr start = slice.children[0] != nullptr ? evaluate_integer(context, slice[0]) : ir::int32(0);
  const int64_t step = slice.children[2] != nullptr ? evaluate_constant(context, slice[2]) : 1;
  const int64_t span = slice_span(context, slice, start, axis_extent);
  if (step == 0 || span == 0 || (span < 0) != (step < 0) || span == INT64_MIN) {
    throw ProgramError(slice.location, "this slice is empty");
  }
  const int lanes = checked_lanes(span / step + (span % step != 0 ? 1 : 0), slice.location);
  return lanes == 1 ? start : ir::ramp(start, cast_to(start->type, step, slice.location), lanes);
}

/// Rewrites indices into a region as indices into the buffer that is not one, and gives that buffer.
const Buffer& leave_regions(const Buffer& buffer, Exprs& indices) {
  // NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): no caller passes a temporary.
  if (!buffer.parent) return buffer;
  Exprs outer = buffer.origin;
  const size_t skipped = outer.size() - indices.size();
  for (size_t axis = 0; axis < indices.size(); ++axis)
    outer[skipped + axis] = plus(outer[skipped + axis], indices[axis]);
  indices = std::move(outer);
  return *buffer.parent;
}

/// Whether the indices can stay as they are, one for each axis of the memory.
bool has_own_axes(const Buffer& buffer, const Exprs& indices) {
  const PointerStorage& storage = *buffer.storage;
  const auto is_scalar = [](const Expr& index) { return !index->type.is_vector(); };
  return indices.size() > 1 && !buffer.offset && ir::equal(buffer.strides, storage.strides) &&
         buffer.type.element() == storage.memory->type && storage.pointee == buffer.type &&
         ir::equal(buffer.shape, storage.shape) &&
         std::all_of(indices.begin(), indices.end() - (buffer.type.is_vector() ? 0 : 1), is_scalar);
}

Element flat_element(const ir::Memory& memory, Type type, const Expr& first, Location location) {
  const Expr index = spread(first, type.lanes, location);
  Element element{memory, {index}, type.with_lanes(index->type.lanes), location};
  if (memory->scope == ir::Scope::Texture) element.indices = texel_of_element(*memory, element.type, index, location);
  return element;
}

}  // namespace

const ir::Memory& argument_memory(Context& context, PointerStorage& storage, Location location) {
  if (!storage.memory && storage.is_parameter) size_parameter(context, storage);
  if (storage.memory) return storage.memory;
  if (context.has_failed()) throw AlreadyReported{};
  throw ProgramError(location,
                     fmt::format("`{}` is declared, but it is not a parameter and is never allocated", storage.name),
                     "allocate it with `T.alloc_buffer`, or name its memory with `data=`");
}

const ir::Memory& accessed_memory(Context& context, PointerStorage& storage, Location location) {
  if (!context.here.on_device()) {
    if (context.has_failed()) throw AlreadyReported{};
    throw ProgramError(location,
                       fmt::format("`{}` is accessed outside any thread binding, so on the host", storage.name),
                       "only kernels can touch memory: bind a loop with `T.thread_binding`, or put the statement under "
                       "`T.launch_thread(\"threadIdx.x\", 1)`");
  }
  if (argument_memory(context, storage, location)->scope == ir::Scope::Shared) {
    context.here.kernel->needs_barriers |= !context.here.hand_threaded;
  }
  return storage.memory;
}

Exprs evaluate_indices(Context& context, const Buffer& buffer, Nodes subscripts, Location location) {
  if (subscripts.size() == 1 && subscripts[0]->kind == Node::List) subscripts = subscripts[0]->children;
  if (subscripts.empty() && buffer.form == Buffer::Scalar) return {ir::int32(0)};
  const size_t rank = buffer.form == Buffer::Pointer ? 1 : buffer.shape.size();
  if (subscripts.size() != rank && (rank != 0 || subscripts.size() != 1 || subscripts[0]->source != "0")) {
    throw ProgramError(location,
                       fmt::format("this buffer has {} {}, but is given {} {}", rank, rank == 1 ? "axis" : "axes",
                                   subscripts.size(), subscripts.size() == 1 ? "index" : "indices"));
  }
  Exprs indices;
  indices.reserve(rank);
  for (size_t axis = 0; axis < rank; ++axis) {
    const Node& node = *subscripts[axis];
    indices.push_back(node.kind == Node::Slice
                          ? evaluate_slice(context, node, buffer.shape.empty() ? nullptr : buffer.shape[axis])
                          : evaluate_expr(context, node));
    if (!indices.back()->type.is_integer()) throw mismatch(node.location, "an integer index", indices.back());
  }
  return indices;
}

Buffer region_of(const View& parent, Exprs origin, Exprs shape) {
  leave_regions(*parent, origin);
  return {.storage = parent->storage,
          .type = parent->type,
          .shape = std::move(shape),
          .parent = parent->parent ? parent->parent : parent,
          .origin = std::move(origin)};
}

Expr volume(std::span<const Expr> shape) {
  Expr product = ir::int32(1);
  for (const Expr& extent : shape) product = product * extent;
  return product;
}

Exprs strides_of(const Buffer& buffer) {
  if (buffer.parent) {
    const Exprs outer = strides_of(*buffer.parent);
    return {outer.end() - std::ssize(buffer.shape), outer.end()};
  }
  if (!buffer.strides.empty()) return buffer.strides;
  Exprs strides(std::max<size_t>(buffer.shape.size(), buffer.form == Buffer::Pointer ? 1 : 0), ir::int32(1));
  for (size_t axis = strides.size(); axis-- > 1;) strides[axis - 1] = strides[axis] * buffer.shape[axis];
  return strides;
}

Expr scalar_offset(const Buffer& buffer, Exprs indices) {
  const Buffer& whole = leave_regions(buffer, indices);
  Expr sum = indices.empty() ? ir::int32(0) : indices[0];
  if (indices.size() > 1 || !whole.strides.empty()) {
    const Exprs strides = strides_of(whole);
    sum = times(sum, strides[0]);
    for (size_t axis = 1; axis < indices.size(); ++axis) sum = plus(sum, times(indices[axis], strides[axis]));
  }
  if (whole.type.is_vector()) sum = times(sum, ir::int32(whole.type.lanes));
  return whole.offset ? plus(whole.offset, sum) : sum;
}

Element locate(Context& context, const Buffer& buffer, Nodes subscripts, Location location) {
  Exprs indices = evaluate_indices(context, buffer, subscripts, location);
  const Buffer& whole = leave_regions(buffer, indices);
  const ir::Memory& memory = accessed_memory(context, *whole.storage, location);
  if (!has_own_axes(whole, indices))
    return flat_element(memory, whole.type, scalar_offset(whole, std::move(indices)), location);
  if (whole.type.is_vector()) indices.push_back(ir::dense(ir::int32(0), whole.type.lanes));
  const Type type = whole.type.with_lanes(indices.back()->type.lanes);
  if (memory->scope == ir::Scope::Texture) indices = texel_of_indices(*memory, whole.shape, indices);
  return {memory, std::move(indices), type, location};
}

Element locate_flat(Context& context, const Buffer& buffer, const Expr& index, Location location) {
  const Buffer pointer = pointer_to(buffer);
  return flat_element(accessed_memory(context, *pointer.storage, location), pointer.type,
                      scalar_offset(pointer, {index}), location);
}

void store(Context& context, const Element& element, const Value& value, Location location) {
  if (element.memory->scope == ir::Scope::Constant) {
    throw ProgramError(element.location,
                       fmt::format("`{}` is a constant array, and cannot be written", element.memory->name));
  }
  context.emit(ir::Store{element.memory, element.indices, convert(element.type, value, location)});
}

Buffer pointer_to(const Buffer& buffer) {
  Expr offset = buffer.parent ? scalar_offset(buffer, Exprs(buffer.shape.size(), ir::int32(0))) : buffer.offset;
  if (offset && ir::is_constant(offset, 0)) offset = nullptr;
  return {.form = Buffer::Pointer, .storage = buffer.storage, .type = buffer.type, .offset = offset};
}

Buffer retyped(Buffer pointer, Type type) {
  if (pointer.offset && type.bits < pointer.type.bits)
    pointer.offset = pointer.offset * (pointer.type.bits / type.bits);
  if (pointer.offset && type.bits > pointer.type.bits)
    pointer.offset = ir::floor_div(pointer.offset, type.bits / pointer.type.bits);
  pointer.type = type;
  return pointer;
}

View new_pointer(std::optional<Type> pointee, std::string scope) {
  return share(
      {.form = Buffer::Pointer,
       .storage = std::make_shared<PointerStorage>(PointerStorage{.scope = std::move(scope), .pointee = pointee}),
       .type = pointee.value_or(ir::kFloat32)});
}

Value buffer_member(const View& buffer, const Node& attribute) {
  const std::string_view name = attribute.text;
  const auto list = [](const Exprs& exprs) { return Values(exprs.begin(), exprs.end()); };
  if (name == "ty") return buffer;
  if (name == "dtype") return buffer->type;
  if (name == "shape") return list(buffer->shape);
  if (name == "strides") return list(strides_of(*buffer));
  if (name == "data") return share({.form = Buffer::Pointer, .storage = buffer->storage, .type = buffer->type});
  if (name == "elem_offset") {
    const Expr offset = pointer_to(*buffer).offset;
    return offset ? ir::floor_div(offset, buffer->type.lanes) : ir::int32(0);
  }
  if (name == "buffer") {
    Buffer array = *buffer;
    array.form = Buffer::Array;
    return share(std::move(array));
  }
  throw ProgramError(attribute.location, fmt::format("a buffer has no member `{}`", name),
                     suggest(name, {"data", "dtype", "shape", "strides", "elem_offset"}));
}

}  // namespace tir2cl::frontend
