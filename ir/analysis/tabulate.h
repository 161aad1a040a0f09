#pragma once

#include <cstdint>
#include <optional>
#include <unordered_map>
#include <vector>

#include "ir/expr.h"

namespace tir2cl::ir {

/// One integer for each of some points.
using Column = std::vector<int64_t>;

/// Evaluates integer and boolean arithmetic at many points at once.
class Table {
 public:
  explicit Table(size_t points) : points_(points) {}

  /// Points `first` to `first + count - 1` of the grid in which each variable counts from 0, the first one fastest.
  static Table grid(const std::vector<std::pair<Var, int64_t>>& extents, int64_t first, size_t count);

  void set(const Var& var, Column values) { values_[ref(var)] = std::move(values); }

  /// Null unless `expr` is scalar arithmetic on the variables that are set. A division by zero gives 0.
  const Column* evaluate(const Expr& expr);

 private:
  size_t points_;
  std::unordered_map<Expr, Column, ExprHash, ExprEqual> values_;
};

}  // namespace tir2cl::ir
