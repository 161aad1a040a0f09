#pragma once

#include "ir/analysis/simplify.h"

namespace tir2cl::codegen {

/// The position in row-major order of the element at `indices`, of which the last may be a vector.
ir::Expr flat_index(const ir::Memory& memory, const ir::Exprs& indices);

/// Whether `lanes` elements from the flat index `first` on are inside `memory`, as far as taking the index apart into
/// one for each axis shows. That proves what intervals cannot where extents are symbolic, such as that
/// `(b * n + i) * n + j` is below `12 * n * n`.
bool is_inside_each_axis(const ir::Memory& memory, const ir::Expr& first, int lanes, ir::Simplifier& facts);

}  // namespace tir2cl::codegen
