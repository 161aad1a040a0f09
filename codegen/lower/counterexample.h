#pragma once

#include "ir/analysis/simplify.h"

namespace tir2cl::codegen {

/// A loop variable or a thread index, which counts `extent` values from `min`.
struct Counter {
  ir::Var var;
  ir::Expr min;
  ir::Expr extent;
};

/// Whether `claim` is seen to be false where `guards` hold, or cannot be evaluated. It is tried at a few thousand
/// points, which favour small symbolic sizes and the ends of each loop. `counters` enclose the place, outermost first.
bool may_be_false(const ir::Expr& claim, const ir::Exprs& guards, const std::vector<Counter>& counters,
                  ir::Simplifier& facts);

}  // namespace tir2cl::codegen
