#pragma once

#include <optional>

#include "ir/analysis/facts.h"
#include "ir/walk.h"

namespace tir2cl::ir {

/// Rewrites an expression as an equal and simpler one, by what is known where it stands.
/// Index arithmetic comes out as ordered sums, in 32 bits where those hold it. Float arithmetic keeps its order.
class Simplifier : public Facts {
 public:
  /// Has `var` replaced by `value`, which is simplified already and reads no memory.
  void bind(const Var& var, Expr value) { bound_[var] = std::move(value); }

  void unbind(const Var& var) { bound_.erase(var); }

  Expr simplify(const Expr& expr);

  /// As `simplify`, but an int64 result that was computed in 32 bits stays in them: any type will do for an index.
  Expr simplify_index(const Expr& index);

  /// A scalar integer expression as a simplified sum.
  Linear sum_of(const Expr& expr) { return linear(simplify(expr)); }

  /// The value that a scalar condition always has, if that can be shown.
  std::optional<bool> decide(const Expr& condition);

  /// A sum as an expression of `type`, computed in 32 bits if it can be.
  Expr express(const Linear& sum, Type type) const;

 private:
  // simplify_index.cpp: signed scalar arithmetic that reads no memory.
  Linear canonical(const Expr& expr);
  Linear canonical_operator(const Expr& expr);
  Linear canonical_cast(const Expr& expr);
  Linear atom(Op op, const Linear& a, const Linear& b, Type type) const;
  Linear quotient(const Linear& sum, Wide divisor, Type type);
  Linear remainder(const Linear& sum, Wide divisor, Type type);
  Linear recombine(Linear sum, Type type);
  Expr compare(const Expr& expr);
  Expr below_zero(Linear sum, Type type);
  bool is_narrow(const Linear& sum) const;

  // simplify.cpp: everything else.
  Expr simplify_logic(const Expr& expr);
  Expr simplify_choice(const Expr& expr);
  Expr simplify_vector(const Expr& expr);

  Bindings bound_;
};

/// Whether this is a scalar int32 or int64 expression that reads no memory.
inline bool is_index_arithmetic(const Expr& expr) {
  return (expr->type == kInt32 || expr->type == kInt64) && !expr->reads_memory;
}

}  // namespace tir2cl::ir
