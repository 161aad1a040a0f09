#pragma once

#include "ir/build.h"

/// Arithmetic on indices and extents that several passes share.
namespace tir2cl::ir {

/// An integer in another integer type. Unlike `cast`, this leaves a constant a constant, which later folding needs.
inline Expr cast_integer(Type type, const Expr& value) {
  return as_int(value) ? constant(type, value->int_value) : cast(type, value);
}

/// The index along each axis of a row-major position. The first index is not reduced, so it is outside its extent
/// where the position is outside the whole.
inline Exprs unravel(Expr position, const Exprs& extents) {
  Exprs indices(extents.size());
  for (size_t axis = extents.size(); axis-- > 1;) {
    indices[axis] = floor_mod(position, extents[axis]);
    position = floor_div(position, extents[axis]);
  }
  if (!indices.empty()) indices[0] = std::move(position);
  return indices;
}

inline Expr within(const Expr& index, const Expr& extent) { return both(at_least(index, 0), less(index, extent)); }

/// These take a texture's indices: x, y and layer.
inline Expr is_in_image(const Image& image, const Exprs& at) {
  return all_of({within(at[0], image.width), within(at[1], image.height), within(at[2], image.layers)});
}

/// Counted in texels, in row-major order.
inline Expr texel_position(const Image& image, const Exprs& at) {
  return (at[2] * image.height + at[1]) * image.width + at[0];
}

}  // namespace tir2cl::ir
