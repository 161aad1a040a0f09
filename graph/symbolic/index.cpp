#include "graph/symbolic/index.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

#include "ir/fold.h"

namespace tir2cl::graph::symbolic {
namespace {

// A few seconds. The longest unrolled kernels that TVM prints take about a twentieth of this.
constexpr uint64_t kMaxSteps = 10'000'000;
constexpr uint64_t kStepsPerPoll = 1 << 14;

thread_local Workspace* current = nullptr;

size_t mix(size_t hash, size_t value) { return (std::rotl(hash, 23) ^ value) * 0x9E3779B97F4A7C15ULL; }

/// `sum + a * b`, kept far enough from the ends of the range to be negated.
int64_t multiply_add(int64_t sum, int64_t a, int64_t b) {
  const ir::Wide result = sum + ir::Wide{a} * b;
  if (result >= INT64_MAX || result <= -INT64_MAX) throw Refusal{"its index arithmetic passes 64 bits"};
  return static_cast<int64_t>(result);
}

bool is_older(Atom a, Atom b) { return a->id < b->id; }

Atoms factors_of(Atom atom) { return atom->kind == AtomNode::Product ? atom->factors : Atoms{atom}; }

Index product_of(Atoms factors) {
  if (factors.size() <= 1) return factors.empty() ? Index(1) : Index::of(factors[0]);
  std::ranges::sort(factors, is_older);
  ir::Interval range{1, 1};
  for (const Atom factor : factors) range = range * factor->range;
  return Index::of(Workspace::intern({.kind = AtomNode::Product, .factors = std::move(factors), .range = range}));
}

/// The product of the factors that `atom` has beyond those of `divisor`, if it has all of those.
std::optional<Index> cofactor(Atom atom, Atom divisor) {
  if (atom == divisor) return 1;
  if (atom->kind != AtomNode::Product) return std::nullopt;
  const Atoms wanted = factors_of(divisor);
  if (!std::ranges::includes(atom->factors, wanted, is_older)) return std::nullopt;
  Atoms rest;
  std::ranges::set_difference(atom->factors, wanted, std::back_inserter(rest), is_older);
  return product_of(std::move(rest));
}

bool atom_uses(Atom atom, Atom counter) {
  if ((atom->counter_mask & counter->counter_mask) == 0) return false;
  if (atom->kind == AtomNode::Counter) return atom == counter;
  return atom->left.uses(counter) || atom->right.uses(counter) ||
         std::ranges::any_of(atom->factors, [&](Atom factor) { return atom_uses(factor, counter); });
}

void visit_atom(Atom atom, const std::function<void(Atom)>& function) {
  if (atom->kind != AtomNode::Counter) visit_atoms(atom->left, function);
  visit_atoms(atom->right, function);
  for (const Atom factor : atom->factors) visit_atom(factor, function);
  function(atom);
}

}  // namespace

Workspace::Workspace(std::function<void()> poll) : poll_(std::move(poll)), outer_(std::exchange(current, this)) {}

Workspace::~Workspace() { current = outer_; }

Atom Workspace::intern(AtomNode node) {
  node.id = static_cast<uint32_t>(current->atoms_.size());
  if (node.kind == AtomNode::Counter) {
    node.counter_mask = uint64_t{1} << node.id % 64;
    return &current->atoms_.emplace_back(std::move(node));
  }
  size_t hash = mix(mix(node.left.hash(), node.right.hash()), node.expr ? node.expr->hash : uint32_t{node.kind});
  node.counter_mask = node.left.counter_mask() | node.right.counter_mask();
  for (const Atom factor : node.factors) {
    hash = mix(hash, factor->id);
    node.counter_mask |= factor->counter_mask;
  }
  for (auto [entry, end] = current->by_hash_.equal_range(hash); entry != end; ++entry) {
    const AtomNode& known = *entry->second;
    if (known.kind == node.kind && known.left == node.left && known.right == node.right &&
        known.factors == node.factors && (!node.expr || ir::equal(known.expr, node.expr))) {
      return &known;
    }
  }
  return current->by_hash_.emplace(hash, &current->atoms_.emplace_back(std::move(node)))->second;
}

void Workspace::spend() {
  if (++current->steps_ > kMaxSteps) throw Refusal{"it is too long to analyse"};
  if (current->steps_ % kStepsPerPoll == 0 && current->poll_) current->poll_();
}

Index Index::of(Atom atom, int64_t factor) {
  Index index;
  if (factor != 0) index.terms = {{atom, factor}};
  return index;
}

bool Index::uses(Atom counter) const {
  return std::ranges::any_of(terms, [&](const Term& term) { return atom_uses(term.atom, counter); });
}

uint64_t Index::counter_mask() const {
  uint64_t mask = 0;
  for (const Term& term : terms) mask |= term.atom->counter_mask;
  return mask;
}

size_t Index::hash() const {
  size_t hash = mix(1, constant);
  for (const auto& [atom, factor] : terms) hash = mix(mix(hash, atom->id), factor);
  return hash;
}

Index& Index::add(const Index& other, int64_t factor) {
  constant = multiply_add(constant, other.constant, factor);
  if (other.terms.empty() || factor == 0) return *this;
  if (terms.empty()) {
    terms = other.terms;
    for (Term& term : terms) term.factor = multiply_add(0, term.factor, factor);
    return *this;
  }
  std::vector<Term> merged;
  merged.reserve(terms.size() + other.terms.size());
  auto ours = terms.begin();
  for (const Term& term : other.terms) {
    while (ours != terms.end() && is_older(ours->atom, term.atom)) merged.push_back(*ours++);
    const int64_t before = ours != terms.end() && ours->atom == term.atom ? ours++->factor : 0;
    if (const int64_t sum = multiply_add(before, term.factor, factor); sum != 0) merged.push_back({term.atom, sum});
  }
  merged.insert(merged.end(), ours, terms.end());
  terms = std::move(merged);
  return *this;
}

Atom make_counter(const Index& extent) {
  const ir::Interval last = rough_range(extent - 1);
  return Workspace::intern({.kind = AtomNode::Counter, .left = extent, .range = {0, std::max<ir::Wide>(last.high, 0)}});
}

Index make_symbol(const ir::Expr& expr, ir::Interval range) {
  return Index::of(Workspace::intern({.kind = AtomNode::Symbol, .expr = expr, .range = range}));
}

Index operator*(const Index& a, const Index& b) {
  if (a.is_constant()) return std::move(Index().add(b, a.constant));
  Index result = std::move(Index().add(a, b.constant));
  for (const auto& [right, right_factor] : b.terms) {
    result.add(Index::of(right, right_factor), a.constant);
    for (const auto& [left, left_factor] : a.terms) {
      Workspace::spend();
      Atoms factors = factors_of(left);
      for (const Atom factor : factors_of(right)) factors.push_back(factor);
      result.add(product_of(std::move(factors)), multiply_add(0, left_factor, right_factor));
    }
  }
  return result;
}

Division take_multiples(const Index& dividend, const Index& divisor) {
  Division parts;
  if (divisor.is_constant()) {
    const int64_t unit = divisor.constant;
    parts.quotient.constant = ir::floor_quotient(dividend.constant, unit);
    parts.rest.constant = dividend.constant - parts.quotient.constant * unit;
    for (const auto& [atom, factor] : dividend.terms) {
      if (factor % unit == 0) parts.quotient.terms.push_back({atom, factor / unit});
      if (factor % unit != 0) parts.rest.terms.push_back({atom, factor});
    }
    return parts;
  }
  // Long division by the divisor's term of the highest degree. A divisor of one term needs one round.
  const auto degree = [](const Index::Term& term) { return std::pair(term.atom->factors.size(), term.atom->id); };
  const Index::Term lead = std::ranges::max(divisor.terms, {}, degree);
  const int rounds = divisor.terms.size() == 1 && divisor.constant == 0 ? 1 : 3;
  parts.rest = dividend;
  for (int round = 0; round < rounds; ++round) {
    Index step;
    for (const auto& [atom, factor] : parts.rest.terms) {
      const auto other = factor % lead.factor == 0 ? cofactor(atom, lead.atom) : std::nullopt;
      if (other) step.add(*other, factor / lead.factor);
    }
    parts.quotient.add(step);
    parts.rest.add(step * divisor, -1);
  }
  return parts;
}

std::optional<Index> exact_quotient(const Index& dividend, const Index& divisor) {
  if (divisor == 0) return std::nullopt;
  Division parts = take_multiples(dividend, divisor);
  return parts.rest == 0 ? std::optional(std::move(parts.quotient)) : std::nullopt;
}

void visit_atoms(const Index& index, const std::function<void(Atom)>& function) {
  for (const Index::Term& term : index.terms) visit_atom(term.atom, function);
}

ir::Interval rough_range(const Index& index) {
  ir::Interval range{index.constant, index.constant};
  for (const auto& [atom, factor] : index.terms) range = range + atom->range * factor;
  return range;
}

double typical_magnitude(const Index& index) {
  constexpr double kLargeSize = 1e6;
  auto value = static_cast<double>(index.constant);
  for (const auto& [atom, factor] : index.terms)
    value += static_cast<double>(factor) * std::pow(kLargeSize, std::max<size_t>(atom->factors.size(), 1));
  return std::abs(value);
}

}  // namespace tir2cl::graph::symbolic
