#pragma once

#include "graph/symbolic/prover.h"

namespace tir2cl::graph::symbolic {

/// Writes indices as expressions of the IR, with remainders spelled as such, and in 32 bits where those hold them.
class IndexWriter {
 public:
  /// With `has_wide_sizes`, arithmetic that a symbolic size leaves unbounded is done in 64 bits.
  explicit IndexWriter(bool has_wide_sizes) : has_wide_sizes_(has_wide_sizes) {}

  /// Throws Refusal at a counter that is not in `variables`.
  ir::Expr write(const Index& index, const Prover& prover) const;

  /// `index >= 0`, or with `is_equality` `index == 0`, with the counters on the left and the rest on the right.
  ir::Expr write_test(const Index& index, bool is_equality, const Prover& prover) const;

  std::unordered_map<Atom, ir::Var> variables;

 private:
  ir::Type type_for(const Index& index) const;
  ir::Expr write_atom(Atom atom, const Prover& prover) const;
  ir::Expr write_divisor(const Index& divisor, const Prover& prover) const;

  bool has_wide_sizes_;
};

}  // namespace tir2cl::graph::symbolic
