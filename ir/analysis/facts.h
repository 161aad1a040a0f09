#pragma once

#include <unordered_map>
#include <vector>

#include "ir/analysis/linear.h"

namespace tir2cl::ir {

/// Range analysis: what is known of integers at one place in a program.
class Facts {
 public:
  /// Forgets, when it goes, what was assumed since it was made.
  class Scope {
   public:
    explicit Scope(Facts& facts) : facts_(facts), count_(facts.assumed_.size()) {}
    Scope(const Scope&) = delete;
    ~Scope() { facts_.assumed_.resize(count_); }

   private:
    Facts& facts_;
    size_t count_;
  };

  /// A variable that is not declared may have any value of its type.
  void declare(const Var& var, Interval values) { declared_[var] = values; }

  /// Declares a variable that counts `extent` values from `min`.
  void declare_counter(const Var& var, const Expr& min, const Expr& extent);

  /// Takes a scalar condition to be `truth`. What it says of memory is ignored, since a store could change that.
  void assume(const Expr& condition, bool truth = true);

  /// An integer expression as a sum, which has the same value unless it wraps.
  Linear linear(const Expr& expr) const;

  /// Holds the value of every lane of an integer or boolean expression.
  Interval range(const Expr& expr) const;
  Interval range(const Linear& sum) const { return range(sum, 0); }

 private:
  /// A sum without a constant, whose factors have no common divisor, lies in `values`.
  struct Assumption {
    Linear sum;
    Interval values;
  };

  void assume(const Linear& sum, Interval values);
  Interval range(const Linear& sum, size_t first_assumption) const;
  Interval range_of_atom(const Expr& atom) const;
  Interval range_by_operands(const Expr& atom) const;
  Interval range_of_quotient(const Expr& atom) const;

  std::unordered_map<Var, Interval> declared_;
  std::vector<Assumption> assumed_;
  /// How many atoms the outermost call of `range_of_atom` has visited, which bounds its recursion. It is 0 otherwise.
  mutable size_t steps_ = 0;
};

}  // namespace tir2cl::ir
