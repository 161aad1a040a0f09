#pragma once

#include "ir/build.h"

/// Arithmetic on positions that lowering, fusion and the tuner share.
namespace tir2cl::codegen {

inline ir::Expr within(const ir::Expr& index, const ir::Expr& extent) {
  return ir::both(ir::at_least(index, 0), ir::less(index, extent));
}

/// These take a texture's indices: x, y and layer.
inline ir::Expr is_in_image(const ir::Image& image, const ir::Exprs& at) {
  return ir::all_of({within(at[0], image.width), within(at[1], image.height), within(at[2], image.layers)});
}

/// Counted in texels, in row-major order.
inline ir::Expr texel_position(const ir::Image& image, const ir::Exprs& at) {
  return (at[2] * image.height + at[1]) * image.width + at[0];
}

}  // namespace tir2cl::codegen
