#pragma once

#include <optional>

#include "ir/stmt.h"

namespace tir2cl::codegen {

/// An element-wise kernel, as the formula for what it stores at each place of one memory.
struct Producer {
  ir::Memory output;
  /// What it stores at a time: a texel, an aligned vector or a scalar. The output holds `count` of these units.
  ir::Type unit;
  int64_t count = 0;
  /// The unit's position in row-major order, and its value.
  ir::Var position;
  ir::Expr value;

  /// What `read`, a Load of the output, gives; or null if it reads at another type.
  ir::Expr stand_in_for(const ir::Expr& read) const;
};

/// Gives the formula of a simplified kernel with one store, which writes each unit of its output exactly once.
/// That, and each rewritten index, is checked at every work-item.
std::optional<Producer> as_producer(const ir::Kernel& kernel);

}  // namespace tir2cl::codegen
