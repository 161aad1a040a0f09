// Decides whether two work-items can meet at one address of shared memory. An address is a sum of terms, each with a
// range. `tile[k * 16 + t]` and `tile[j * 16 + t]` are equal only where both have the same `t`, if `t` is below 16, so
// they need no barrier. `tile[t]` and `tile[15 - t]` do.

#include "codegen/finish/hazards.h"

#include <algorithm>
#include <numeric>

#include "ir/analysis/tabulate.h"
#include "ir/build.h"
#include "ir/fold.h"

namespace tir2cl::codegen {

using namespace ir;

namespace {

using Address = SharedAccess::Address;

constexpr int64_t kMaxGroup = 4096;
constexpr int64_t kMaxStages = 4;

Address address_of(const Expr& index, Type type, const std::vector<std::pair<Var, Interval>>& items,
                   const Facts& facts) {
  const Wide unit = type.element().bytes();
  Address address{.span = facts.range(index) * unit + Interval{0, unit - 1}};
  const Expr base = dense_base(index);
  const Linear sum = base ? facts.linear(base) : Linear();
  if (!base || !facts.range(sum).fits(base->type)) {
    address.terms.push_back({.values = address.span});
    return address;
  }
  address.offset = sum.constant * unit;
  address.terms.push_back({.values = {0, type.bytes() - 1}});
  for (const auto& term : sum.terms) {
    const bool is_item = !contains(term.atom, [&](const Expr& part) {
      return part->memory || (part->var && std::ranges::count(items, part->var, &std::pair<Var, Interval>::first) == 0);
    });
    address.terms.push_back({is_item ? term.atom : nullptr, term.factor * unit, facts.range(term.atom)});
  }
  return address;
}

/// An expression `(factor * counter + shift) % stages`.
struct Rotation {
  Var counter;
  Wide factor = 1;
  Wide shift = 0;
  int64_t stages = 2;

  int64_t value_at(int64_t stage) const {
    return static_cast<int64_t>(((factor * stage + shift) % stages + stages) % stages);
  }
};

std::optional<Rotation> as_rotation(const Expr& expr, const Facts& facts) {
  if (expr->op != Op::FloorMod && expr->op != Op::BitAnd) return std::nullopt;
  const int64_t operand = as_int(expr->args[1]).value_or(0);
  if (operand < 1 || operand > kMaxStages || (expr->op == Op::BitAnd && operand != 1 && operand != 3))
    return std::nullopt;
  const int64_t stages = expr->op == Op::BitAnd ? operand + 1 : operand;
  const Linear sum = facts.linear(expr->args[0]);
  if (sum.terms.size() != 1 || !sum.terms[0].atom->var || !facts.range(sum).fits(expr->type)) return std::nullopt;
  return Rotation{sum.terms[0].atom->var, sum.terms[0].factor, sum.constant, stages};
}

/// The terms of `a - b`. One that names an item stands for the difference between its values for two work-items.
std::vector<SharedAccess::Term> difference(const Address& a, const Address& b) {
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
  std::ranges::stable_sort(terms, std::greater(), [](const auto& term) { return std::max(term.factor, -term.factor); });
  return terms;
}

}  // namespace

SharedAccess::SharedAccess(const Access& access, const Kernel& kernel, const std::vector<Var>& counters,
                           const Exprs& guards, Simplifier& facts)
    : memory(access.memory), is_write(access.is_write) {
  for (const auto& axis : kernel.axes) {
    if (axis.tag.is_item) items.emplace_back(axis.var, facts.range(ref(axis.var)));
  }
  const Expr index = facts.simplify(access.indices[0]);
  address = address_of(index, access.type, items, facts);
  if (is_write && access.type.element() == memory->type) elements = WrittenElements::of(index, items, guards, facts);

  std::optional<Rotation> first;
  const bool rotates = !counters.empty() && contains(index, [&](const Expr& part) {
    first = as_rotation(part, facts);
    return first && std::ranges::count(counters, first->counter) > 0;
  });
  if (!rotates) return;
  counter = first->counter;
  for (int64_t stage = 0; stage < first->stages; ++stage) {
    const Expr at_stage = rewrite(index, [&](const Expr& part) {
      const auto rotation = as_rotation(part, facts);
      const bool is_known = rotation && rotation->counter == counter && rotation->stages == first->stages;
      return is_known ? constant(part->type, rotation->value_at(stage)) : part;
    });
    stages.push_back(address_of(facts.simplify(at_stage), access.type, items, facts));
  }
}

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

bool Hazards::needs_order(const SharedAccess& a, const SharedAccess& b, const Trips& trips) {
  if (a.memory != b.memory || (!a.is_write && !b.is_write) || (a.is_atomic && b.is_atomic) ||
      !a.address.span.overlaps(b.address.span))
    return false;
  Items items = a.items;
  for (size_t axis = 0; axis < items.size(); ++axis)
    items[axis].second = join(items[axis].second, b.items[axis].second);
  const size_t stages = a.stages.size();
  const bool are_in_step = a.counter && a.counter == b.counter && stages == b.stages.size() &&
                           (a.counter == trips.successive || std::ranges::count(trips.same, a.counter) > 0);
  bool is_suspect = !are_in_step && may_meet(a.address, b.address, items);
  const size_t ahead = a.counter == trips.successive ? 1 : 0;
  for (size_t stage = 0; are_in_step && stage < stages; ++stage)
    is_suspect |= may_meet(a.stages[stage], b.stages[(stage + ahead) % stages], items);
  return is_suspect && (!a.elements || !b.elements || a.elements->may_clash_with(*b.elements));
}

bool Hazards::may_meet(const Address& a, const Address& b, const Items& items) {
  if (!a.span.overlaps(b.span)) return false;
  // The addresses are equal where these terms and the offset sum to zero. Take the terms by falling factor: those
  // from one position on must cancel a multiple of what divides all before it.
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
  return !tell_apart(agreeing, items);
}

}  // namespace tir2cl::codegen
