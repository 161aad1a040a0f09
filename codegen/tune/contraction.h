#pragma once

#include <functional>
#include <vector>

#include "ir/stmt.h"

namespace tir2cl::codegen {

/// What a kernel computes, free of any schedule: for each output, an epilogue over a sum of terms.
/// Outputs and terms are numbered by digits, and every index is affine in those.
struct Contraction {
  struct Affine {
    int64_t base = 0;
    /// One per digit.
    std::vector<int64_t> factors;
  };

  /// An element of a memory, or without one the number `indices[0]`.
  struct Operand {
    ir::Memory memory;
    /// What stands for it in `term` or `epilogue`.
    ir::Var slot;
    std::vector<Affine> indices;
    /// It is `padding` unless each of these is from 0 to below its extent.
    std::vector<std::pair<Affine, int64_t>> bounds;
    ir::Expr padding;

    bool depends_on(size_t digit) const;
  };

  /// The extents of the digits: first those of the output, from its fastest, and then those of the sum.
  std::vector<int64_t> extents;
  size_t output_digits = 0;

  Operand output;
  /// Add, Max or Min.
  ir::Op combine = ir::Op::Add;
  ir::Expr term;
  std::vector<Operand> term_operands;
  ir::Expr epilogue;
  ir::Var sum;
  std::vector<Operand> epilogue_operands;
  /// The kernel also adds products with a constant zero, through which a NaN or an infinity would spread.
  bool drops_zero_terms = false;
};

/// Finds what a simplified kernel computes by following some of its outputs. That is evidence and no proof, so what
/// is made of the result must be checked. `poll` is called often, and may throw. Throws NotRecoverable.
Contraction recover(const ir::Kernel& kernel, const std::function<void()>& poll);

}  // namespace tir2cl::codegen
