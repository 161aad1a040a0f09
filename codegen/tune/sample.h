#pragma once

#include <vector>

#include "codegen/tune/trace.h"

namespace tir2cl::codegen {

/// The formula of one output, taken apart into an epilogue over a sum of like terms.
struct Sample {
  /// Throws NotRecoverable unless there is exactly one such sum. Max and Min count as sums.
  explicit Sample(const Formula& output);

  /// A Number or an Element, copied so that it outlives its trace.
  struct Leaf {
    /// Null for a number.
    ir::Memory memory;
    ir::Type type;
    std::array<int64_t, 4> place{};
    ir::Expr padding;
    bool is_padded = false;
  };

  ir::Op combine = ir::Op::Add;
  /// In terms of `sum` and `epilogue_slots`, whose values are `epilogue_leaves`.
  ir::Expr epilogue;
  ir::Var sum;
  std::vector<ir::Var> epilogue_slots;
  std::vector<Leaf> epilogue_leaves;
  /// In terms of `term_slots`, whose values for term `k` are `terms[k]`. Terms that have a factor of zero are left out.
  ir::Expr term;
  std::vector<ir::Var> term_slots;
  std::vector<std::vector<Leaf>> terms;
  bool drops_zero_terms = false;

  /// Whether the two differ only in their leaves' places.
  bool is_like(const Sample& other) const;

 private:
  ir::Expr read_epilogue(const Formula& formula);
  ir::Expr read_chain(const Formula& formula);

  const Formula* first_term_ = nullptr;
  size_t visited_ = 0;
};

}  // namespace tir2cl::codegen
