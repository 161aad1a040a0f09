#include "graph/symbolic/prover.h"

#include <algorithm>
#include <numeric>

#include "ir/fold.h"

namespace tir2cl::graph::symbolic {
namespace {

using ir::Interval;
using ir::Wide;

constexpr Wide kUnbounded = Interval::kUnbounded;
constexpr int kMaxEliminations = 200;
constexpr size_t kMaxFacts = 64;
// Larger numbers are not multiplied, which keeps a proof's arithmetic within 64 bits.
constexpr Wide kMaxProduct = Wide{1} << 60;

Wide largest_number(const Index& index) {
  Wide largest = std::abs(index.constant);
  for (const Index::Term& term : index.terms) largest = std::max<Wide>(largest, std::abs(term.factor));
  return largest;
}

/// `stride_of` for an atom that is no product. Most indices hold no product either, and then it takes no division.
Index quick_stride_of(const Index& index, Atom atom) {
  int64_t stride = 0;
  for (const Index::Term& term : index.terms) {
    if (term.atom->kind == AtomNode::Product) return stride_of(index, atom);
    if (term.atom == atom) stride = term.factor;
  }
  return stride;
}

/// One search for a lower bound.
class Search {
 public:
  explicit Search(const Indices& facts) : facts_(facts) {
    for (const Index& fact : facts) fact_mask_ |= fact.counter_mask();
  }

  /// The best bound that is found. The search ends early at one that reaches `goal`.
  /// Each fact serves once on a path, and `used` has a bit for those that have.
  Wide lower(Index index, Wide goal, uint64_t used) {
    Wide best = rough_range(index).low;
    if (best >= goal || !settle_free_counters(index) || index.is_constant() || ++steps_ > kMaxEliminations) return best;
    Workspace::spend();
    const Atom pivot = newest_atom(index);
    const Index stride = quick_stride_of(index, pivot);
    const int sign = lower(stride, 0, used) >= 0 ? 1 : lower(-stride, 0, used) >= 0 ? -1 : 0;
    if (sign == 0) return best;

    // Subtracts the multiple of an inequality that cancels the pivot.
    const auto eliminate = [&](const Index& inequality, uint64_t now_used) {
      if (best >= goal) return;
      const Index unit = quick_stride_of(inequality, pivot) * sign;
      Index weight = stride * sign;
      int64_t scale = 1;
      if (unit.is_constant()) {
        if (unit.constant <= 0) return;
        const int64_t common = weight.is_constant() ? std::gcd(weight.constant, unit.constant) : 1;
        scale = unit.constant / common;
        if (common > 1) weight.constant /= common;
      } else {
        const auto times = exact_quotient(weight, unit);
        if (!times || rough_range(*times).low < 0) return;
        weight = *times;
      }
      if (largest_number(index) * scale > kMaxProduct ||
          largest_number(weight) * largest_number(inequality) > kMaxProduct)
        return;
      const Wide scaled_goal = std::max(goal, -goal) > kMaxProduct ? goal : (goal - 1) * scale + 1;
      Index rest = index * scale;
      weight.is_constant() ? rest.add(inequality, -weight.constant) : rest.add(weight * inequality, -1);
      const Wide bound = lower(std::move(rest), scaled_goal, now_used);
      if (bound > -kUnbounded) best = std::max(best, ir::ceil_quotient<Wide>(bound, scale));
    };
    for (size_t i = 0; i < std::min(facts_.size(), kMaxFacts); ++i) {
      if ((used >> i & 1) == 0 && mentions(facts_[i], pivot)) eliminate(facts_[i], used | uint64_t{1} << i);
    }
    for (const Index& inequality : own_bounds(pivot, sign)) eliminate(inequality, used);
    if (pivot->kind == AtomNode::Min && sign > 0 && best < goal) {
      const auto with = [&](const Index& side) {
        return lower(index + stride * (side - Index::of(pivot)), goal, used);
      };
      best = std::max(best, std::min(with(pivot->left), with(pivot->right)));
    }
    return best;
  }

 private:
  static bool mentions(const Index& index, Atom atom) {
    return std::ranges::any_of(index.terms, [&](const Index::Term& term) {
      return term.atom == atom || std::ranges::count(term.atom->factors, atom) > 0;
    });
  }

  static Atom newest_atom(const Index& index) {
    Atom newest = nullptr;
    for (const Index::Term& term : index.terms) {
      const Atom atom = term.atom->kind == AtomNode::Product ? term.atom->factors.back() : term.atom;
      if (newest == nullptr || atom->id > newest->id) newest = atom;
    }
    return newest;
  }

  /// The inequalities that bound an atom by its meaning: from below if `sign` is positive, and otherwise from above.
  Indices own_bounds(Atom atom, int sign) const {
    const Index self = Index::of(atom);
    if (atom->kind == AtomNode::Counter) return {sign > 0 ? self : extent_of(atom) - 1 - self};
    Indices bounds;
    if (atom->kind == AtomNode::Quotient) {
      const Index remainder = atom->left - self * atom->right;
      bounds.push_back(sign > 0 ? atom->right - 1 - remainder : remainder);
      // From `x < 3 * n` follows `x // n < 3`, which elimination would miss, since it cannot divide by `n`.
      for (size_t i = 0; i < facts_.size() && sign < 0 && !atom->right.is_constant(); ++i) {
        const auto count = exact_quotient(facts_[i] + atom->left + 1, atom->right);
        if (count && count->is_uniform()) bounds.push_back(*count - 1 - self);
      }
    }
    if (atom->kind == AtomNode::Min && sign < 0) bounds = {atom->left - self, atom->right - self};
    const Wide end = sign > 0 ? atom->range.low : atom->range.high;
    if (std::max(end, -end) < kMaxProduct) bounds.push_back((self - static_cast<int64_t>(end)) * sign);
    return bounds;
  }

  /// Puts in the worst value of each counter that nothing else is tied to. Says whether the numbers allowed that.
  bool settle_free_counters(Index& index) const {
    uint64_t tied = fact_mask_;
    for (const Index::Term& term : index.terms)
      tied |= term.atom->kind == AtomNode::Counter ? 0 : term.atom->counter_mask;
    Wide constant = index.constant;
    std::erase_if(index.terms, [&](const Index::Term& term) {
      const Atom atom = term.atom;
      if (atom->kind != AtomNode::Counter || (atom->counter_mask & tied) != 0 || !extent_of(atom).is_constant())
        return false;
      constant += std::min<Wide>(atom->range.high * term.factor, 0);
      return true;
    });
    index.constant = static_cast<int64_t>(constant);
    return std::max(constant, -constant) < kMaxProduct;
  }

  const Indices& facts_;
  uint64_t fact_mask_ = 0;
  int steps_ = 0;
};

/// The quotient, if it has one value.
std::optional<int64_t> fixed_quotient(const Index& dividend, const Index& divisor, const Prover& prover) {
  if (divisor.is_constant()) {
    Interval all = ir::floor_div(rough_range(dividend), divisor.constant);
    if (!all.is_point()) all = ir::floor_div(prover.range(dividend), divisor.constant);
    return all.is_point() ? std::optional(static_cast<int64_t>(all.low)) : std::nullopt;
  }
  for (const int64_t quotient : {0, -1, 1}) {
    const Index rest = dividend - divisor * quotient;
    if (prover.proves_nonnegative(rest) && prover.proves_nonnegative(divisor - 1 - rest)) return quotient;
  }
  return std::nullopt;
}

/// The quotient, if it takes no new atom to write.
std::optional<Index> plain_quotient(const Index& dividend, const Index& divisor, const Prover& prover) {
  const auto [whole, rest] = take_multiples(dividend, divisor);
  const auto carry = fixed_quotient(rest, divisor, prover);
  return carry ? std::optional(whole + *carry) : std::nullopt;
}

/// Proper divisors of `divisor` that may divide the larger terms of `dividend`, the largest first.
Indices partial_divisors(const Index& dividend, const Index& divisor) {
  if (!divisor.is_constant() && (divisor.terms.size() > 1 || divisor.constant != 0 || divisor.terms[0].factor < 0))
    return {};
  const int64_t number = divisor.is_constant() ? divisor.constant : divisor.terms[0].factor;
  std::vector<int64_t> units;
  int64_t common = number;
  for (const Index::Term& term : dividend.terms) {
    units.push_back(std::gcd(term.factor, number));
    common = std::gcd(common, term.factor);
  }
  units.push_back(common);
  std::ranges::sort(units, std::greater());
  units.erase(std::unique(units.begin(), units.end()), units.end());
  Indices found;
  if (!divisor.is_constant() && number > 1) found.push_back(Index::of(divisor.terms[0].atom));
  for (const int64_t unit : units) {
    if (unit > 1 && Index(unit) != divisor) found.emplace_back(unit);
  }
  return found;
}

/// One step of `same_sign`, or nothing if there is none to take.
std::optional<Index> step_of_same_sign(const Index& index) {
  for (size_t i = 0; i < index.terms.size(); ++i) {
    const auto [atom, factor] = index.terms[i];
    // Terms that are too small to change the sign go.
    auto high = std::abs(factor) > 1 ? plain_quotient(index, std::abs(factor), {}) : std::nullopt;
    if (high) return high;
    for (const Atom size : atom->factors) {
      auto rows = size->counter_mask == 0 ? plain_quotient(index, Index::of(size, std::abs(factor)), {}) : std::nullopt;
      if (rows) return rows;
    }
    // a // d + b >= 0 just where a + d * b >= 0.
    if (atom->kind != AtomNode::Quotient || std::abs(factor) != 1) continue;
    if (largest_number(atom->right) * largest_number(index) > INT32_MAX) continue;
    const Index rest = (index - Index::of(atom, factor)) * atom->right;
    return factor > 0 ? rest + atom->left : rest + atom->right - 1 - atom->left;
  }
  int64_t common = 0;
  for (const Index::Term& term : index.terms) common = std::gcd(common, term.factor);
  return common > 1 ? std::optional(take_multiples(index, common).quotient) : std::nullopt;
}

/// The atom anew, with `map` applied to its parts.
template <class F>
Index rebuild(Atom atom, const F& map, const Prover& prover) {
  if (atom->kind == AtomNode::Quotient) return floor_div(map(atom->left), atom->right, prover);
  if (atom->kind == AtomNode::Min) return minimum(map(atom->left), map(atom->right), prover);
  if (atom->kind != AtomNode::Product) return Index::of(atom);
  Index product = 1;
  for (const Atom factor : atom->factors) product = product * map(Index::of(factor));
  return product;
}

}  // namespace

bool Prover::proves_nonnegative(const Index& index) const { return Search(facts).lower(index, 0, 0) >= 0; }

Interval Prover::range(const Index& index) const {
  const Wide low = Search(facts).lower(index, kUnbounded, 0);
  // Facts that contradict each other belong to code that never runs, where any answer will do.
  return {low, std::max(low, -Search(facts).lower(-index, kUnbounded, 0))};
}

Index floor_div(const Index& dividend, const Index& divisor, const Prover& prover) {
  if (divisor == 1) return dividend;
  const auto [whole, rest] = take_multiples(dividend, divisor);
  if (const auto carry = fixed_quotient(rest, divisor, prover)) return whole + *carry;
  // Any function of a counter that has two values is affine.
  if (divisor.is_constant() && rest.terms.size() == 1 && rest.terms[0].atom->kind == AtomNode::Counter &&
      extent_of(rest.terms[0].atom) == 2)
    return whole +
           Index::of(rest.terms[0].atom, ir::floor_quotient(rest.constant + rest.terms[0].factor, divisor.constant));
  // (8 * a + b) // 32 is a // 4 when b < 8.
  for (const Index& unit : partial_divisors(rest, divisor)) {
    if (const auto high = plain_quotient(rest, unit, prover))
      return whole + floor_div(*high, take_multiples(divisor, unit).quotient, prover);
  }
  // (a // 2 + b) // 29 is (a + 2 * b) // 58.
  for (const auto& [atom, factor] : rest.terms) {
    if (atom->kind != AtomNode::Quotient || factor != 1) continue;
    if (largest_number(atom->right) * std::max(largest_number(divisor), largest_number(rest)) > INT32_MAX) continue;
    return whole + floor_div(atom->left + (rest - Index::of(atom)) * atom->right, divisor * atom->right, prover);
  }
  const Interval values = Prover().range(rest);
  const Interval range = divisor.is_constant() ? ir::floor_div(values, divisor.constant) : join(values, {0, 0});
  return whole +
         Index::of(Workspace::intern({.kind = AtomNode::Quotient, .left = rest, .right = divisor, .range = range}));
}

Index minimum(const Index& a, const Index& b, const Prover& prover) {
  if (prover.proves_nonnegative(b - a)) return a;
  if (prover.proves_nonnegative(a - b)) return b;
  const Interval left = Prover().range(a);
  const Interval right = Prover().range(b);
  const Interval range{std::min(left.low, right.low), std::min(left.high, right.high)};
  return Index::of(Workspace::intern({.kind = AtomNode::Min, .left = a, .right = b, .range = range}));
}

Index same_sign(Index index) {
  // With a symbolic divisor, one step can undo another.
  constexpr int kMaxSteps = 16;
  for (int step = 0; step < kMaxSteps; ++step) {
    auto simpler = step_of_same_sign(index);
    if (!simpler) break;
    index = std::move(*simpler);
  }
  return index;
}

void Substitution::set(Atom counter, Index value) {
  counters_[counter] = std::move(value);
  mask_ |= counter->counter_mask;
  rebuilt_.clear();
}

const Index& Substitution::value_of(Atom atom) const {
  if (const auto found = counters_.find(atom); found != counters_.end()) return found->second;
  if (const auto found = rebuilt_.find(atom); found != rebuilt_.end()) return found->second;
  Index value = rebuild(atom, *this, {});
  return rebuilt_[atom] = std::move(value);
}

Index Substitution::operator()(const Index& index) const {
  Index result = index;
  std::erase_if(result.terms, [&](const Index::Term& term) { return (term.atom->counter_mask & mask_) != 0; });
  for (const auto& [atom, factor] : index.terms) {
    if ((atom->counter_mask & mask_) != 0) result.add(value_of(atom), factor);
  }
  return result;
}

Index simplify(const Index& index, const Prover& prover) {
  const auto is_leaf = [](const Index::Term& term) { return term.atom->kind <= AtomNode::Counter; };
  if (prover.facts.empty() || std::ranges::all_of(index.terms, is_leaf)) return index;
  Index result = index.constant;
  for (const auto& [atom, factor] : index.terms) {
    // An atom without counters stays, so that an index goes on matching the extents that were built from that atom.
    const auto again = [&](const Index& part) { return simplify(part, prover); };
    result.add(atom->counter_mask != 0 ? rebuild(atom, again, prover) : Index::of(atom), factor);
  }
  return result;
}

}  // namespace tir2cl::graph::symbolic
