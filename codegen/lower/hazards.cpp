#include "codegen/lower/hazards.h"

#include <algorithm>

#include "ir/build.h"
#include "ir/fold.h"

namespace tir2cl::codegen {

using namespace ir;

SharedAccess::SharedAccess(const Access& access, const Kernel& kernel, Simplifier& facts)
    : memory(access.memory), is_write(access.is_write) {
  for (const auto& axis : kernel.axes) {
    if (axis.tag.is_item) items.emplace_back(axis.var, facts.range(ref(axis.var)));
  }
  const Expr index = facts.simplify(access.indices[0]);
  const Wide unit = access.type.element().bytes();
  span = facts.range(index) * unit + Interval{0, unit - 1};
  const Expr base = dense_base(index);
  if (!base || !facts.range(facts.linear(base)).fits(base->type)) {
    terms.push_back({.values = span});
    return;
  }
  const Linear sum = facts.linear(base);
  offset = sum.constant * unit;
  terms.push_back({.values = {0, access.type.bytes() - 1}});
  for (const auto& term : sum.terms) {
    const bool is_item = std::ranges::count(items, term.atom->var, &std::pair<Var, Interval>::first) > 0;
    terms.push_back({is_item ? term.atom->var : nullptr, term.factor * unit, facts.range(term.atom)});
  }
}

namespace {

/// The terms of `a - b`. One that names an item stands for the difference between two work-items on that axis.
std::vector<SharedAccess::Term> difference(const SharedAccess& a, const SharedAccess& b) {
  std::vector<SharedAccess::Term> terms;
  std::vector<SharedAccess::Term> others = b.terms;
  for (auto term : a.terms) {
    const auto twin = std::ranges::find_if(
        others, [&](const auto& other) { return term.item && other.item == term.item && other.factor == term.factor; });
    if (twin == others.end()) {
      term.item = nullptr;
    } else {
      term.values = term.values - twin->values;
      others.erase(twin);
    }
    terms.push_back(term);
  }
  for (const auto& other : others) terms.push_back({nullptr, -other.factor, other.values});
  std::ranges::stable_sort(terms, std::greater(), [](const auto& term) { return gcd(term.factor, 0); });
  return terms;
}

}  // namespace

bool needs_order(const SharedAccess& a, const SharedAccess& b) {
  if (a.memory != b.memory || (!a.is_write && !b.is_write) || (a.is_atomic && b.is_atomic) || !a.span.overlaps(b.span))
    return false;
  // The addresses are equal where these terms and the offset sum to zero. Read them as digits, largest first: the
  // terms from one position on must cancel a multiple of what divides all before it.
  const auto terms = difference(a, b);
  std::vector<Interval> tails(terms.size() + 1, {a.offset - b.offset, a.offset - b.offset});
  for (size_t i = terms.size(); i-- > 0;) tails[i] = tails[i + 1] + terms[i].values * terms[i].factor;
  std::vector<std::optional<Wide>> forced(terms.size() + 1);
  forced[0] = 0;
  Wide unit = 0;
  for (size_t i = 1; i <= terms.size(); ++i) {
    unit = gcd(unit, terms[i - 1].factor);
    const Interval multiples{ceil_quotient(tails[i].low, unit), floor_quotient(tails[i].high, unit)};
    if (multiples.low > multiples.high) return false;
    if (multiples.is_point()) forced[i] = multiples.low * unit;
  }
  for (size_t axis = 0; axis < a.items.size(); ++axis) {
    const auto& [item, values] = a.items[axis];
    if (join(values, b.items[axis].second).is_point()) continue;
    const size_t i = std::ranges::find(terms, item, &SharedAccess::Term::item) - terms.begin();
    if (i == terms.size() || !forced[i] || forced[i] != forced[i + 1]) return true;
  }
  return false;
}

}  // namespace tir2cl::codegen
