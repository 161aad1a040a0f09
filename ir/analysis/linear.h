#pragma once

#include <algorithm>
#include <vector>

#include "ir/expr.h"

namespace tir2cl::ir {

/// Holds any 64-bit value, and the sums and products that analyses form of them.
using Wide = __int128;

/// The integers from `low` to `high`. An unbounded end belongs to a symbolic size.
struct Interval {
  static constexpr Wide kUnbounded = Wide{1} << 100;
  Wide low = -kUnbounded;
  Wide high = kUnbounded;

  /// Every value of an integer or boolean type.
  static Interval of(Type type);
  bool is_point() const { return low == high; }
  bool within(Interval outer) const { return outer.low <= low && high <= outer.high; }
  bool overlaps(Interval other) const { return low <= other.high && other.low <= high; }
  /// Whether no value wraps in `type`. Arithmetic on sizes is taken to fit the type that it is written in.
  bool fits(Type type) const;
  Wide magnitude() const { return std::max(-low, high); }
};

Interval operator+(Interval a, Interval b);
Interval operator*(Interval a, Interval b);
inline Interval operator*(Interval a, Wide factor) { return a * Interval{factor, factor}; }
inline Interval operator-(Interval a, Interval b) { return a + b * -1; }
inline Interval meet(Interval a, Interval b) { return {std::max(a.low, b.low), std::min(a.high, b.high)}; }
inline Interval join(Interval a, Interval b) { return {std::min(a.low, b.low), std::max(a.high, b.high)}; }
/// For a positive divisor.
Interval floor_div(Interval a, Wide divisor);

Wide gcd(Wide a, Wide b);

/// A constant plus multiples of atoms, in exact integers. An atom is any scalar integer expression that is no sum.
struct Linear {
  struct Term {
    Expr atom;
    Wide factor = 1;
    /// The id of the atom's newest variable.
    uint64_t rank = 0;
  };

  Linear(Wide constant = 0) : constant(constant) {}
  explicit Linear(const Expr& atom);

  /// 0 for an atom that is absent.
  Wide factor_of(const Expr& atom) const;
  /// The greatest common divisor of the factors and the constant; 0 if all are 0.
  Wide common_factor() const;
  /// The terms for which `keep` holds, with no constant.
  template <class F>
  Linear only(F&& keep) const {
    Linear result;
    std::ranges::copy_if(terms, std::back_inserter(result.terms), keep);
    return result;
  }
  /// Adds `other * factor`.
  Linear& add(const Linear& other, Wide factor = 1);
  /// Divides every factor and the constant, which must leave no remainder.
  Linear divided(Wide divisor) const;
  bool is_constant() const { return terms.empty(); }

  /// Distinct atoms with non-zero factors. Outer variables come first, so a loop's invariant part is a prefix.
  std::vector<Term> terms;
  Wide constant = 0;
};

inline Linear operator+(Linear a, const Linear& b) { return std::move(a.add(b)); }
inline Linear operator-(Linear a, const Linear& b) { return std::move(a.add(b, -1)); }
inline Linear operator*(const Linear& a, Wide factor) { return std::move(Linear().add(a, factor)); }

/// The sum as an expression of `type`. If the sum does not fit that type, the expression gives its wrapped value.
Expr to_expr(const Linear& sum, Type type);

}  // namespace tir2cl::ir
