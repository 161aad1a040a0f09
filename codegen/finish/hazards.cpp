#include "codegen/finish/hazards.h"

#include <algorithm>
#include <numeric>

#include "ir/analysis/tabulate.h"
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
    const bool is_item = !contains(term.atom, [&](const Expr& part) {
      return part->memory || (part->var && std::ranges::count(items, part->var, &std::pair<Var, Interval>::first) == 0);
    });
    terms.push_back({is_item ? term.atom : nullptr, term.factor * unit, facts.range(term.atom)});
  }
}

namespace {

constexpr int64_t kMaxGroup = 4096;

/// The terms of `a - b`. One that names an item stands for the difference between its values for two work-items.
std::vector<SharedAccess::Term> difference(const SharedAccess& a, const SharedAccess& b) {
  std::vector<SharedAccess::Term> terms;
  std::vector<SharedAccess::Term> others = b.terms;
  for (auto term : a.terms) {
    const auto twin = std::ranges::find_if(others, [&](const auto& other) {
      return term.item && other.item && equal(other.item, term.item) && other.factor == term.factor;
    });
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

bool Hazards::tell_apart(const Exprs& atoms, const Items& items) {
  const auto is_named = [&](const auto& item) {
    return item.second.is_point() || std::ranges::count(atoms, item.first, &ExprNode::var) > 0;
  };
  if (std::ranges::all_of(items, is_named)) return true;
  if (std::ranges::all_of(atoms, [](const Expr& atom) { return atom->var != nullptr; })) return false;

  Exprs key = atoms;
  std::vector<std::pair<Var, int64_t>> extents;
  Wide points = 1;
  for (const auto& [item, values] : items) {
    extents.emplace_back(item, static_cast<int64_t>(std::min<Wide>(values.high, kMaxGroup)) + 1);
    points *= extents.back().second;
    key.insert(key.end(), {int32(static_cast<int64_t>(values.low)), int32(extents.back().second)});
  }
  if (points > kMaxGroup) return false;
  const auto join = [](const Expr& a, const Expr& b) { return make(Op::Add, {a, cast(kInt64, b)}); };
  const auto [answer, is_new] =
      known_.try_emplace(std::accumulate(key.begin(), key.end(), constant(kInt64, 0), join), false);
  if (!is_new) return answer->second;

  Table table = Table::grid(extents, 0, static_cast<size_t>(points));
  std::vector<std::vector<int64_t>> rows(static_cast<size_t>(points));
  for (const Expr& atom : atoms) {
    const Column* values = table.evaluate(atom);
    if (values == nullptr) return false;
    for (size_t row = 0; row < rows.size(); ++row) rows[row].push_back((*values)[row]);
  }
  std::ranges::sort(rows);
  return answer->second = std::ranges::adjacent_find(rows) == rows.end();
}

bool Hazards::needs_order(const SharedAccess& a, const SharedAccess& b) {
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
  Exprs agreeing;
  for (size_t i = 0; i < terms.size(); ++i) {
    if (terms[i].item && forced[i] && forced[i] == forced[i + 1]) agreeing.push_back(terms[i].item);
  }
  Items items = a.items;
  for (size_t axis = 0; axis < items.size(); ++axis)
    items[axis].second = join(items[axis].second, b.items[axis].second);
  return !tell_apart(agreeing, items);
}

}  // namespace tir2cl::codegen
