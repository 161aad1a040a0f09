// Inverts the index map of a store, which says who wrote the element that a later load reads:
//
//   for i in 4, t in 16: tile[(16 * i + t) // 8 * 9 + t % 8] = ...      read: tile[9 * row + k]
//
// The counters are normalised to `for y in 8, x in 8: tile[9 * y + x]`, whose digits are y = row and x = k.

#include "graph/symbolic/inverse.h"

#include <algorithm>

#include "graph/symbolic/axes.h"

namespace tir2cl::graph::symbolic {

std::optional<Inverse::Numeral> Inverse::numeral_of(Index index, Atoms& undecoded, const Prover& prover) {
  Numeral numeral;
  for (const Atom counter : undecoded) {
    if (!index.uses(counter)) continue;
    const auto [stride, rest] = take_multiples(index, Index::of(counter));
    if (rest.uses(counter) || !stride.is_uniform()) return std::nullopt;
    const bool is_reversed = !prover.proves_nonnegative(stride);
    numeral.digits.push_back({counter, is_reversed ? -stride : stride, is_reversed});
    index = is_reversed ? rest + stride * (extent_of(counter) - 1) : rest;
  }
  numeral.base = std::move(index);
  std::ranges::stable_sort(numeral.digits, {}, [](const Digit& digit) { return typical_magnitude(digit.stride); });
  Index span;
  for (const Digit& digit : numeral.digits) {
    if (!prover.proves_nonnegative(digit.stride - span - 1)) return std::nullopt;
    span.add(digit.stride * (extent_of(digit.counter) - 1));
    std::erase(undecoded, digit.counter);
  }
  std::ranges::reverse(numeral.digits);
  return numeral;
}

std::optional<Inverse> Inverse::of(const Atoms& counters, const Formula& guard, const Indices& indices) {
  // The nest gets counters of its own, since an element may be written in terms of the old ones.
  Nest nest;
  Substitution renamed;
  for (const Atom counter : counters) {
    const Index own = Index::of(nest.counters.emplace_back(make_counter(extent_of(counter))));
    renamed.set(counter, own);
    nest.passengers.push_back(number(own));
  }
  nest.guard = substitute(guard, renamed);
  for (const Index& index : indices) nest.body.push_back(number(renamed(index)));
  nest = normalize_axes(std::move(nest), {});

  Inverse inverse;
  inverse.originals_ = counters;
  inverse.free_ = nest.counters;
  inverse.guard_ = nest.guard;
  for (const Formula& position : nest.passengers) inverse.positions_.push_back(position->index);
  const Context inside = Context().inside(nest.counters);
  for (const Formula& index : nest.body) {
    auto numeral = numeral_of(index->index, inverse.free_, inside.prover());
    if (!numeral) return std::nullopt;
    inverse.numerals_.push_back(std::move(*numeral));
  }
  return inverse;
}

Preimage Inverse::at(const Indices& element, const Context& context) const {
  Preimage found;
  Substitution digits;
  Formulas conditions;
  for (size_t axis = 0; axis < numerals_.size(); ++axis) {
    Index rest = element[axis] - digits(numerals_[axis].base);
    for (const auto& [counter, stride, is_reversed] : numerals_[axis].digits) {
      const Index digit = floor_div(rest, stride, context.prover());
      rest.add(digit * stride, -1);
      // With an empty range, a symbolic stride may be zero, and the digits mean nothing.
      conditions.push_back(is_nonnegative(extent_of(counter) - 1));
      conditions.push_back(is_within(digit, extent_of(counter)));
      digits.set(counter, is_reversed ? extent_of(counter) - 1 - digit : digit);
    }
    conditions.push_back(is_zero(rest));
  }
  found.condition = all_of(conditions);
  if (is_false(found.condition)) return found;
  for (const Atom counter : free_)
    digits.set(counter, Index::of(found.free.emplace_back(make_counter(extent_of(counter)))));
  found.condition = context.simplify(all_of({found.condition, substitute(guard_, digits)}));
  for (size_t i = 0; i < originals_.size(); ++i)
    found.values.set(originals_[i], found.positions.emplace_back(digits(positions_[i])));
  return found;
}

}  // namespace tir2cl::graph::symbolic
