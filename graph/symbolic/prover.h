#pragma once

#include "graph/symbolic/index.h"

namespace tir2cl::graph::symbolic {

/// Proves inequalities between indices, from what their atoms mean and from `facts`. It eliminates one atom at a time,
/// as Fourier and Motzkin do, but follows only a bounded number of choices, so a true claim may go unproved.
struct Prover {
  /// Each of these is taken to be at least 0.
  Indices facts;

  bool proves_nonnegative(const Index& index) const;
  ir::Interval range(const Index& index) const;
};

/// These give the simplest form that they can prove. A divisor must be uniform and positive.
Index floor_div(const Index& dividend, const Index& divisor, const Prover& prover = {});
Index minimum(const Index& a, const Index& b, const Prover& prover = {});

/// The simplest index that is at least 0 just where `index` is, as `y - 1` for `58 * y + x - 58` when `x < 58`.
Index same_sign(Index index);

/// Values for counters, which are put in all at once.
class Substitution {
 public:
  void set(Atom counter, Index value);
  uint64_t counter_mask() const { return mask_; }

  /// Also simplifies every quotient and minimum that it rebuilds.
  Index operator()(const Index& index) const;

 private:
  const Index& value_of(Atom atom) const;

  uint64_t mask_ = 0;
  /// The counters, and the larger atoms that have been rebuilt since the last `set`.
  mutable std::unordered_map<Atom, Index> counters_, rebuilt_;
};

/// `index` with its quotients and minima simplified by what `prover` knows.
Index simplify(const Index& index, const Prover& prover);

}  // namespace tir2cl::graph::symbolic
