#pragma once

#include "frontend/script/context.h"

/// From buffers, with their aliases, strides and regions, to accesses of the IR. All of these throw ProgramError.
namespace tir2cl::frontend {

/// What a subscript names, in the terms of `ir::load`.
struct Element {
  ir::Memory memory;
  Exprs indices;
  /// With the lanes of the access.
  Type type;
  Location location;
};

Element locate(Context& context, const Buffer& buffer, Nodes subscripts, Location location);

/// `index` counts elements of the buffer's type from its first.
Element locate_flat(Context& context, const Buffer& buffer, const Expr& index, Location location);

inline Expr load(const Element& element) {
  return ir::load(element.memory, element.indices, element.type.element(), element.location);
}

/// Emits the store. `location` is the value's.
void store(Context& context, const Element& element, const Value& value, Location location);

/// The memory behind a buffer, to pass to a kernel, and to access from here.
const ir::Memory& argument_memory(Context& context, PointerStorage& storage, Location location);
const ir::Memory& accessed_memory(Context& context, PointerStorage& storage, Location location);

/// One index for each axis of `buffer`. A slice is a ramp.
Exprs evaluate_indices(Context& context, const Buffer& buffer, Nodes subscripts, Location location);

/// The position of an element, counted in scalars from the start of the storage.
Expr scalar_offset(const Buffer& buffer, Exprs indices);

/// The part of `parent` that starts at `origin`. Its own axes are the last of the parent's.
Buffer region_of(const View& parent, Exprs origin, Exprs shape);

/// The product of the extents.
Expr volume(std::span<const Expr> shape);

/// The strides of a buffer, also of a compact one or a region.
Exprs strides_of(const Buffer& buffer);

/// A pointer to a buffer's first element.
Buffer pointer_to(const Buffer& buffer);

/// The same place as a pointer to another type.
Buffer retyped(Buffer pointer, Type type);

/// A pointer to a new PointerStorage.
View new_pointer(std::optional<Type> pointee, std::string scope);

/// `buffer.data`, `buffer.shape` and the like.
Value buffer_member(const View& buffer, const Node& attribute);

}  // namespace tir2cl::frontend
