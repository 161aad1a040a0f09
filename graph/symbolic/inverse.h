#pragma once

#include "graph/symbolic/context.h"

namespace tir2cl::graph::symbolic {

/// The points of a nest that store to one element.
struct Preimage {
  /// The value there of each of the nest's counters, in their order.
  Indices positions;
  Substitution values;
  /// New counters for the directions in which the index does not change. `positions` and `condition` may use them.
  Atoms free;
  /// Whether such a point exists, and its guard holds.
  Formula condition;
};

/// Finds, from the indices of an element, the points of a nest that store to it.
class Inverse {
 public:
  /// Gives nothing unless, after `normalize_axes`, the counters in the indices are the digits of mixed-radix numbers.
  static std::optional<Inverse> of(const Atoms& counters, const Formula& guard, const Indices& indices);

  /// Whether no two points store to one element.
  bool is_injective() const { return free_.empty(); }

  Preimage at(const Indices& element, const Context& context) const;

 private:
  struct Digit {
    Atom counter = nullptr;
    /// Positive.
    Index stride;
    /// The index falls as the counter rises.
    bool is_reversed = false;
  };
  /// One index, as `base` plus its digits, of which the most significant comes first.
  struct Numeral {
    std::vector<Digit> digits;
    Index base;
  };

  static std::optional<Numeral> numeral_of(Index index, Atoms& undecoded, const Prover& prover);

  Atoms originals_, free_;
  /// These are written in the normalised counters.
  Indices positions_;
  Formula guard_;
  std::vector<Numeral> numerals_;
};

}  // namespace tir2cl::graph::symbolic
