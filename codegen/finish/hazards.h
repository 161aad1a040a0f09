#pragma once

#include <vector>

#include "ir/analysis/simplify.h"

namespace tir2cl::codegen {

/// One access to shared memory, described so that it can be compared with others after its scope has closed.
struct SharedAccess {
  SharedAccess(const ir::Access& access, const ir::Kernel& kernel, ir::Simplifier& facts);

  struct Term {
    /// Set for an atom that depends on `threadIdx` variables alone, such as `t // 4`. Anything else may have another
    /// value at another access.
    ir::Expr item;
    ir::Wide factor = 1;
    ir::Interval values;
  };

  ir::Memory memory;
  bool is_write = false;
  /// Atomics need no order among themselves.
  bool is_atomic = false;
  /// The byte address, which lies in `span`, is `offset` plus the terms.
  std::vector<Term> terms;
  ir::Wide offset = 0;
  ir::Interval span;
  /// The work-items that get here, for each `threadIdx` axis.
  std::vector<std::pair<ir::Var, ir::Interval>> items;
};

/// Compares the accesses of one kernel.
class Hazards {
 public:
  /// Whether two different work-items might touch one byte through these accesses, one of them writing.
  bool needs_order(const SharedAccess& a, const SharedAccess& b);

 private:
  using Items = std::vector<std::pair<ir::Var, ir::Interval>>;

  /// Whether no two of the work-items agree in all of `atoms`.
  bool tell_apart(const ir::Exprs& atoms, const Items& items);

  /// The answers of `tell_apart` that took a search, by a sum of its arguments.
  std::unordered_map<ir::Expr, bool, ir::ExprHash, ir::ExprEqual> known_;
};

}  // namespace tir2cl::codegen
