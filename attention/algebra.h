#pragma once

#include <vector>

#include "graph/graph.h"
#include "ir/analysis/facts.h"

namespace tir2cl::attention {

/// The values of a variable from `begin` to below `end`. Either is null where there is no bound.
struct Span {
  ir::Expr begin, end;
};

/// Simplifies the integer arithmetic in an expression. Unlike `ir::Simplifier`, it takes an element of memory for an
/// unknown like any other, and takes no sum to overflow. Both suit lengths and offsets that come from tensors.
///
///     key // 32 * 32 + key % 32 // 8 * 8 + key % 8 < ends[b] - starts[b]   =>   key + starts[b] < ends[b]
class Algebra {
 public:
  /// From then on, expressions are taken to stand at a point of the axis.
  void declare(const graph::Axis& axis);
  void assume(const ir::Expr& condition, bool truth = true);

  ir::Expr simplify(const ir::Expr& expr) const;

  /// Bounds that hold every value of `var`, an int32, for which a simplified condition is true.
  Span span_of(const ir::Expr& condition, const ir::Var& var) const;

  /// The bounds of just those values, if the condition is one comparison of `var` or of a quotient of it.
  Span exact_span_of(const ir::Expr& condition, const ir::Var& var) const;

 private:
  /// Remainders are written with their quotients, so that the digits of a counter cancel by addition alone.
  ir::Linear sum_of(const ir::Expr& expr) const;
  ir::Linear quotient(const ir::Linear& sum, ir::Wide divisor, ir::Type type) const;
  ir::Expr express(ir::Linear sum, ir::Type type) const;
  ir::Expr simplify_operands(const ir::Expr& expr) const;

  /// A sum that is negative just where an ordering of two integers holds.
  std::optional<ir::Linear> excess_of(const ir::Expr& condition) const;
  bool is_negative(const ir::Linear& sum) const;

  ir::Facts ranges_;
  std::vector<ir::Linear> negatives_;
  std::vector<std::pair<ir::Expr, bool>> known_;
};

}  // namespace tir2cl::attention
