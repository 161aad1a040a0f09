#pragma once

#include <vector>

#include "codegen/finish/written_elements.h"
#include "ir/analysis/simplify.h"

namespace tir2cl::codegen {

/// One access to shared memory, described so that it can be compared with others after its scope has closed.
struct SharedAccess {
  /// `counters` are those of the enclosing loops that have one value for the whole group. `guards` are the enclosing
  /// conditions.
  SharedAccess(const ir::Access& access, const ir::Kernel& kernel, const std::vector<ir::Var>& counters,
               const ir::Exprs& guards, ir::Simplifier& facts);

  struct Term {
    /// Set for an atom that depends on `threadIdx` variables alone, such as `t // 4`. Anything else may have another
    /// value at another access.
    ir::Expr item;
    ir::Wide factor = 1;
    ir::Interval values;
  };

  /// A byte address, which lies in `span`, is `offset` plus the terms.
  struct Address {
    std::vector<Term> terms;
    ir::Wide offset = 0;
    ir::Interval span;
  };

  ir::Memory memory;
  bool is_write = false;
  /// Atomics need no order among themselves.
  bool is_atomic = false;
  Address address;
  /// For a write, unless its index depends on too much.
  std::shared_ptr<WrittenElements> elements;
  /// For an access to a double buffer, whose index holds something like `k % 2`: the counter `k`, and the address for
  /// each of its remainders.
  ir::Var counter;
  std::vector<Address> stages;
  /// The work-items that get here, for each `threadIdx` axis.
  std::vector<std::pair<ir::Var, ir::Interval>> items;
};

/// In which trips of the loops two accesses happen. Of any other loop they may be in any trips.
struct Trips {
  /// The counters of the loops in which both are in the same trip.
  const std::vector<ir::Var>& same;
  /// If not null, the counter of a loop in which the second access is one trip after the first.
  ir::Var successive;
};

/// Compares the accesses of one kernel.
class Hazards {
 public:
  /// Whether two different work-items might touch one byte through these accesses, one of them writing.
  bool needs_order(const SharedAccess& a, const SharedAccess& b, const Trips& trips);

 private:
  using Items = std::vector<std::pair<ir::Var, ir::Interval>>;

  bool may_meet(const SharedAccess::Address& a, const SharedAccess::Address& b, const Items& items);

  /// Whether no two of the work-items agree in all of `atoms`.
  bool tell_apart(const ir::Exprs& atoms, const Items& items);

  /// The answers of `tell_apart` that took a search, by a sum of its arguments.
  std::unordered_map<ir::Expr, bool, ir::ExprHash, ir::ExprEqual> known_;
};

}  // namespace tir2cl::codegen
