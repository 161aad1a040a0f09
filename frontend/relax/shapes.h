#pragma once

#include <string>

#include "ir/stmt.h"

namespace tir2cl::frontend::relax {

/// A callee may hold a size in a narrower type. The host refuses a value that does not fit.
ir::Expr without_cast(const ir::Expr& extent);

/// As in `(1, n * 2, 4)`.
std::string describe(const ir::Exprs& shape);

/// Whether two shapes are the same for all values of their sizes.
bool is_same_shape(const ir::Exprs& a, const ir::Exprs& b);

/// False if the shapes cannot be the same. Where that depends on the sizes, appends an assertion with `message`.
bool require_same_shape(const ir::Exprs& a, const ir::Exprs& b, const std::string& message, ir::Location location,
                        ir::Block& out);

/// The number of operations in the extents.
size_t operations_in(const ir::Exprs& shape);

/// The shape of one axis that has as many elements.
ir::Exprs flattened(const ir::Exprs& shape);

}  // namespace tir2cl::frontend::relax
