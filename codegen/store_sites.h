#pragma once

#include <optional>
#include <utility>
#include <vector>

#include "ir/analysis/tabulate.h"
#include "ir/stmt.h"

namespace tir2cl::codegen {

/// Variables that each count from 0 to below an extent. As a grid, the first is the fastest.
using Counters = std::vector<std::pair<ir::Var, int64_t>>;

int64_t point_count(const Counters& counters);

/// The values of `expr` at the grid's first `count` points. Nothing if it is not plain arithmetic on the counters,
/// or there are too many points to go through quickly.
std::optional<ir::Column> tabulate(const ir::Expr& expr, const Counters& counters, int64_t count);

/// One store of a kernel, and where it writes.
struct StoreSite {
  const ir::Store* store = nullptr;
  /// The kernel's axes in order, then the loops around the store that bear on it.
  Counters counters;
  /// The row-major position of what it writes, counted in values of its own width; -1 where it writes nothing.
  ir::Expr unit;
};

/// The stores to `memory` in a simplified kernel. Nothing unless all extents are constant and all are aligned.
std::optional<std::vector<StoreSite>> find_store_sites(const ir::Kernel& kernel, const ir::Memory& memory);

}  // namespace tir2cl::codegen
