#include "frontend/relax/shapes.h"

#include <fmt/format.h>

#include <algorithm>

#include "frontend/script/typing.h"
#include "ir/build.h"
#include "ir/print/printer.h"

namespace tir2cl::frontend::relax {

namespace {

std::optional<int64_t> difference_of(const Expr& a, const Expr& b) {
  return constant_difference(without_cast(a), without_cast(b));
}

}  // namespace

Expr without_cast(const Expr& extent) { return extent->op == Op::Cast ? extent->args[0] : extent; }

std::string describe(const Exprs& shape) {
  std::vector<std::string> extents;
  for (const Expr& extent : shape) {
    const auto known = constant_value(extent);
    extents.push_back(known ? std::to_string(*known) : to_string(without_cast(extent)));
  }
  return fmt::format("({})", fmt::join(extents, ", "));
}

bool is_same_shape(const Exprs& a, const Exprs& b) {
  return std::ranges::equal(a, b, [](const Expr& x, const Expr& y) { return difference_of(x, y) == 0; });
}

bool require_same_shape(const Exprs& a, const Exprs& b, const std::string& message, Location location, ir::Block& out) {
  if (a.size() != b.size()) return false;
  for (size_t axis = 0; axis < a.size(); ++axis) {
    const auto difference = difference_of(a[axis], b[axis]);
    if (difference.value_or(0) != 0) return false;
    if (!difference) out.push_back(ir::make_stmt(ir::Assert{ir::equals(a[axis], b[axis]), message}, location));
  }
  return true;
}

size_t operations_in(const Exprs& shape) {
  size_t count = 0;
  for (const Expr& extent : shape) count += extent->size;
  return count;
}

Exprs flattened(const Exprs& shape) {
  Expr count = ir::constant(ir::kInt64, 1);
  for (const Expr& extent : shape) count = count * extent;
  return {count};
}

}  // namespace tir2cl::frontend::relax
