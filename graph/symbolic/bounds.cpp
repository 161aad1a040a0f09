// Recovers a padding condition that TVM has simplified in each unrolled copy on its own:
//
//   copy 0: b >= 1      copy 1: true      copy 2: true      copy 3: b < 55
//   index:  A[2 * b + r - 1], where r is the copy          =>      2 * b + r >= 1 and 2 * b + r < 113
//
// The candidates are the tightest bounds, over all copies, on each run of terms with neighbouring strides in an index.
// Every copy's condition implies them. They are the answer if they also imply every copy's condition.

#include "graph/symbolic/bounds.h"

#include <algorithm>

namespace tir2cl::graph::symbolic {
namespace {

using ir::Interval;
using Node = FormulaNode;

/// Adds each sum of the terms whose strides lie between two bounds, such as the part of a flat index that is a row.
void add_runs(Index index, Indices& forms) {
  const auto stride = [](const Index::Term& term) { return typical_magnitude(Index::of(term.atom, term.factor)); };
  std::vector<Index::Term>& terms = index.terms;
  std::erase_if(terms, [](const Index::Term& term) { return term.atom->counter_mask == 0; });
  std::ranges::stable_sort(terms, {}, stride);
  for (size_t first = 0; first < terms.size(); ++first) {
    if (first > 0 && stride(terms[first - 1]) == stride(terms[first])) continue;
    Index form;
    for (size_t last = first; last < terms.size(); ++last) {
      form.add(Index::of(terms[last].atom, terms[last].factor));
      const bool ends_run = last + 1 == terms.size() || stride(terms[last + 1]) != stride(terms[last]);
      if (ends_run && std::ranges::count(forms, form) == 0) forms.push_back(form);
    }
  }
}

/// The sums that the bounds may be on, the shortest first.
Indices candidate_forms(const Formulas& body, const Atoms& digits) {
  Indices forms;
  Atoms bound;
  for (const Atom digit : digits) forms.push_back(Index::of(digit));
  for (const Formula& formula : body) {
    visit(formula, [&](const Formula& part) {
      bound.insert(bound.end(), part->counters.begin(), part->counters.end());
      if (part->kind == Node::Number) add_runs(part->index, forms);
    });
  }
  std::erase_if(forms, [&](const Index& form) {
    return std::ranges::any_of(bound, [&](Atom counter) { return form.uses(counter); });
  });
  std::ranges::stable_sort(forms, {}, [](const Index& form) { return form.terms.size(); });
  return forms;
}

/// A copy: its condition, and the values of the digits.
struct Copy {
  Formula condition;
  Substitution digits;
};

/// The range of `form` over the points at which a copy's condition holds.
Interval hull(const Index& form, const std::vector<Copy>& copies, const Context& context) {
  struct Known {
    Formula condition;
    Index terms;
    Interval range;
  };
  std::vector<Known> ranges;
  std::optional<Interval> all;
  for (const Copy& copy : copies) {
    if (is_false(copy.condition)) continue;
    Index terms = copy.digits(form);
    const int64_t offset = std::exchange(terms.constant, 0);
    auto known = std::ranges::find_if(
        ranges, [&](const Known& k) { return k.terms == terms && equal(k.condition, copy.condition); });
    if (known == ranges.end())
      known = ranges.insert(known, {copy.condition, terms, context.assuming(copy.condition).prover().range(terms)});
    const Interval range = known->range + Interval{offset, offset};
    all = all ? join(*all, range) : range;
  }
  return all.value_or(Interval());
}

}  // namespace

std::vector<int64_t> digit_values(const Atoms& digits, size_t number) {
  std::vector<int64_t> values(digits.size());
  for (size_t k = digits.size(); k-- > 0; number /= extent_of(digits[k]).constant)
    values[k] = static_cast<int64_t>(number) % extent_of(digits[k]).constant;
  return values;
}

Substitution digit_substitution(const Atoms& digits, size_t number) {
  Substitution substitution;
  const std::vector<int64_t> values = digit_values(digits, number);
  for (size_t k = 0; k < digits.size(); ++k) substitution.set(digits[k], values[k]);
  return substitution;
}

Formula fit_bounds(const Formulas& conditions, const Atoms& digits, const Formulas& body, const Context& context) {
  std::vector<Copy> copies;
  for (size_t i = 0; i < conditions.size(); ++i) {
    if (conditions[i]) copies.push_back({conditions[i], digit_substitution(digits, i)});
  }
  Formulas bounds;
  const auto add = [&](const Index& excess) {
    const Formula bound = context.assuming(all_of(bounds)).simplify(is_nonnegative(excess));
    if (!is_true(bound)) bounds.push_back(bound);
  };
  for (const Index& form : candidate_forms(body, digits)) {
    const Interval range = hull(form, copies, context);
    if (range.low > INT32_MIN) add(form - static_cast<int64_t>(range.low));
    if (range.high < INT32_MAX) add(static_cast<int64_t>(range.high) - form);
  }
  Formula result = context.simplify(all_of(bounds));
  for (const Copy& copy : copies) {
    const Formula here = context.simplify(substitute(result, copy.digits));
    if (!is_false(here) && !context.assuming(here).proves(copy.condition)) return nullptr;
  }
  return result;
}

}  // namespace tir2cl::graph::symbolic
