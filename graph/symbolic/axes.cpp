// Undoes the splits and fusions of a schedule, by steps that each renumber the points of a nest one to one:
//
//   for b in 4, t in 64 where 64 * b + t < 210:                   for y in 15, x in 14:
//     B[64 * b + t] = A[(8 * b + t) % 14, (32 * b + t // 2) // 7]   =>    B[14 * y + x] = A[x, y]
//
// Here `b` and `t` are fused, the guard becomes the extent, and the fused counter is split at 14.

#include "graph/symbolic/axes.h"

#include <algorithm>
#include <numeric>
#include <unordered_set>

namespace tir2cl::graph::symbolic {
namespace {

/// Replaces the counters `removed` by `added`.
struct Change {
  Atoms removed, added;
  Substitution values;
};

bool is_never_negative(const Index& extent) { return Prover().proves_nonnegative(extent); }

Change fusion(Atom outer, Atom inner) {
  const Atom fused = make_counter(extent_of(outer) * extent_of(inner));
  const Index high = floor_div(Index::of(fused), extent_of(inner));
  Change change{{outer, inner}, {fused}};
  change.values.set(outer, high);
  change.values.set(inner, Index::of(fused) - high * extent_of(inner));
  return change;
}

std::optional<Change> split(Atom counter, const Index& inner_extent) {
  const auto outer_extent = exact_quotient(extent_of(counter), inner_extent);
  if (!outer_extent || *outer_extent == 1 || inner_extent == 1 || !is_never_negative(inner_extent)) return std::nullopt;
  Change change{{counter}, {make_counter(*outer_extent), make_counter(inner_extent)}};
  change.values.set(counter, Index::of(change.added[0]) * inner_extent + Index::of(change.added[1]));
  return change;
}

/// The counter that runs over `extent` of the values of `counter`, from `first`.
Change restriction(Atom counter, const Index& first, const Index& extent) {
  Change change{{counter}};
  if (extent != 1) change.added = {make_counter(extent)};
  change.values.set(counter, extent == 1 ? first : first + Index::of(change.added[0]));
  return change;
}

class Normalizer {
 public:
  Normalizer(Nest nest, const Context& context) : nest_(std::move(nest)), context_(context) { survey(); }

  Nest run() && {
    settle();
    // Fusing first can make room for splits that cut across the old counters, though it adds quotients meanwhile.
    if (!quotients_.empty()) {
      Normalizer trial = *this;
      bool has_fused = false;
      while (trial.fuse_dividend()) has_fused = true;
      if (has_fused) trial.settle();
      if (trial.quotients_.size() < quotients_.size()) return std::move(trial.nest_);
    }
    return std::move(nest_);
  }

 private:
  void settle() {
    while (drop_single() || absorb_guard() || merge() || split_at_quotient()) {
    }
  }

  /// Collects the distinct indices that use the nest's counters, and the quotients in them.
  void survey() {
    uint64_t mask = 0;
    for (const Atom counter : nest_.counters) mask |= counter->counter_mask;
    numbers_.clear();
    tests_.clear();
    quotients_.clear();
    std::unordered_set<Index, IndexHash> seen_numbers, seen_tests;
    const auto note = [&](const Formula& part) {
      const bool is_test = part->kind == FormulaNode::Test;
      auto& seen = is_test ? seen_tests : seen_numbers;
      if ((part->index.counter_mask() & mask) == 0 || !seen.insert(part->index).second) return;
      if (std::ranges::none_of(nest_.counters, [&](Atom counter) { return part->index.uses(counter); })) return;
      auto& destination = is_test ? tests_ : numbers_;
      destination.push_back(part->index);
      add_quotients(part->index, quotients_);
    };
    visit(nest_.guard, note);
    for (const Formula& formula : nest_.body) visit(formula, note);
  }

  static void add_quotients(const Index& index, Atoms& found) {
    visit_atoms(index, [&](Atom atom) {
      if (atom->kind == AtomNode::Quotient && atom->counter_mask != 0 && std::ranges::count(found, atom) == 0)
        found.push_back(atom);
    });
  }

  size_t quotients_after(const Change& change) const {
    Atoms found;
    for (const Index& index : numbers_) add_quotients(change.values(index), found);
    for (const Index& index : tests_) add_quotients(same_sign(change.values(index)), found);
    return found.size();
  }

  bool apply(const Change& change) {
    Atoms& counters = nest_.counters;
    counters.insert(std::ranges::find(counters, change.removed[0]), change.added.begin(), change.added.end());
    for (const Atom counter : change.removed) std::erase(counters, counter);
    nest_.guard = substitute(nest_.guard, change.values);
    for (Formulas* formulas : {&nest_.body, &nest_.passengers}) {
      for (Formula& formula : *formulas) formula = substitute(formula, change.values);
    }
    survey();
    return true;
  }

  bool drop_single() {
    const auto single = std::ranges::find(nest_.counters, Index(1), extent_of);
    return single != nest_.counters.end() && apply(restriction(*single, 0, 1));
  }

  /// Turns a test of one counter against a uniform bound into the counter's range.
  bool absorb_guard() {
    const Formulas parts = conjuncts(nest_.guard);
    for (size_t i = 0; i < parts.size(); ++i) {
      for (const Atom counter : parts[i]->kind == FormulaNode::Test ? nest_.counters : Atoms()) {
        const auto [stride, bound] = take_multiples(parts[i]->index, Index::of(counter));
        if (!stride.is_constant() || stride == 0 || !bound.is_uniform()) continue;
        const Index limit = floor_div(bound, std::abs(stride.constant));
        const bool is_upper = stride.constant < 0;
        if (!is_upper && !context_.prover().proves_nonnegative(-limit)) continue;
        const Index extent =
            is_upper ? minimum(limit + 1, extent_of(counter), context_.prover()) : extent_of(counter) + limit;
        Formulas rest = parts;
        rest.erase(rest.begin() + static_cast<ptrdiff_t>(i));
        const bool is_first_only = is_upper && limit == 0;
        if (is_first_only) rest.insert(rest.begin(), is_inhabited({counter}));
        nest_.guard = all_of(rest);
        return apply(restriction(counter, is_upper ? Index() : -limit, is_first_only ? 1 : extent));
      }
    }
    return false;
  }

  /// Calls `accept` on each pair of counters that `index` uses as if they were one, until it gives true.
  template <class F>
  bool find_fusion(const Index& index, const F& accept) const {
    Indices strides;
    for (const Atom counter : nest_.counters) strides.push_back(index.uses(counter) ? stride_of(index, counter) : 0);
    for (size_t inner = 0; inner < strides.size(); ++inner) {
      const Index& extent = extent_of(nest_.counters[inner]);
      if (strides[inner] == 0 || !is_never_negative(extent) || extent == 0) continue;
      const Index span = strides[inner] * extent;
      for (size_t outer = 0; outer < strides.size(); ++outer) {
        if (outer != inner && strides[outer] == span && accept(nest_.counters[outer], nest_.counters[inner]))
          return true;
      }
    }
    return false;
  }

  /// Whether a test tells the steps of `outer` apart, but not those of `inner`, as padding does for a column and its
  /// channels. Fusing the two would hide that the channels can be read as one vector.
  bool is_padded_across(Atom outer, Atom inner) const {
    const auto is_tested = [&](Atom counter) {
      return std::ranges::any_of(tests_, [&](const Index& test) { return test.uses(counter); });
    };
    return quotients_.empty() && is_tested(outer) && !is_tested(inner);
  }

  /// Fuses two counters, if that adds no quotient.
  bool merge() {
    std::vector<std::pair<Atom, Atom>> tried;
    std::optional<Change> chosen;
    const auto accept = [&](Atom outer, Atom inner) {
      if (std::ranges::count(tried, std::pair(outer, inner)) > 0 || is_padded_across(outer, inner)) return false;
      tried.emplace_back(outer, inner);
      chosen = fusion(outer, inner);
      return quotients_after(*chosen) <= quotients_.size();
    };
    const auto search = [&](const Index& index) { return find_fusion(index, accept); };
    const bool is_found = std::ranges::any_of(numbers_, search) || std::ranges::any_of(tests_, search) ||
                          std::ranges::any_of(quotients_, search, &AtomNode::left);
    return is_found && chosen && apply(*chosen);
  }

  /// Fuses two counters that are divided together, whatever that adds.
  bool fuse_dividend() {
    std::optional<Change> chosen;
    const auto accept = [&](Atom outer, Atom inner) { return (chosen = fusion(outer, inner)).has_value(); };
    for (size_t i = 0; i < quotients_.size() && !chosen; ++i) find_fusion(quotients_[i]->left, accept);
    return chosen && apply(*chosen);
  }

  /// Makes the split that removes the most quotients, if any removes one.
  bool split_at_quotient() {
    std::optional<Change> best;
    size_t fewest = quotients_.size();
    for (const Atom quotient : quotients_) {
      for (const Atom counter : nest_.counters) {
        const Index stride = stride_of(quotient->left, counter);
        const Index& divisor = quotient->right;
        if (stride == 0) continue;
        const bool is_numeric = stride.is_constant() && divisor.is_constant();
        const auto period = exact_quotient(divisor, is_numeric ? std::gcd(stride.constant, divisor.constant) : stride);
        auto change = period && period->is_uniform() ? split(counter, *period) : std::nullopt;
        const size_t count = change ? quotients_after(*change) : fewest;
        if (count >= fewest) continue;
        fewest = count;
        best = std::move(change);
      }
    }
    return best && apply(*best);
  }

  Nest nest_;
  const Context& context_;
  Indices numbers_, tests_;
  Atoms quotients_;
};

}  // namespace

Nest normalize_axes(Nest nest, const Context& context) { return Normalizer(std::move(nest), context).run(); }

}  // namespace tir2cl::graph::symbolic
