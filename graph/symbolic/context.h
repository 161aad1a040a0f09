#pragma once

#include "graph/symbolic/formula.h"

namespace tir2cl::graph::symbolic {

/// The conditions that hold at one place in a formula or a kernel.
class Context {
 public:
  /// This context, where `condition` holds too.
  Context assuming(const Formula& condition) const;

  /// This context, inside loops over `counters`, which therefore are not empty.
  Context inside(const Atoms& counters) const;

  /// An equal formula, without the tests and the branches that the context decides.
  Formula simplify(const Formula& formula) const;

  bool proves(const Formula& condition) const { return is_true(simplify(condition)); }
  const Prover& prover() const { return prover_; }
  /// The number of conditions.
  size_t size() const { return prover_.facts.size() + others_.size(); }

 private:
  void assume(const Formula& condition);
  /// From `m * n >= 1`, which the prover cannot take apart, concludes `m >= 1` and `n >= 1`.
  void assume_factors_positive(const Index& fact);
  Formula simplify_conjunction(const Formulas& conditions) const;

  Prover prover_;
  /// The conditions that are no inequalities, which are only recognised when they come up again.
  Formulas others_;
};

}  // namespace tir2cl::graph::symbolic
