#include "ir/analysis/linear.h"

#include <compare>
#include <numeric>

#include "ir/build.h"
#include "ir/fold.h"
#include "ir/walk.h"

namespace tir2cl::ir {
namespace {

constexpr Wide kUnbounded = Interval::kUnbounded;

/// Nearly all values are this small, and a processor multiplies and divides those many times faster.
bool is_int32(Wide value) { return value == static_cast<int32_t>(value); }

Wide product(Wide a, Wide b) {
  if (is_int32(a) && is_int32(b)) return static_cast<int64_t>(a) * static_cast<int64_t>(b);
  if (a == 0 || b == 0) return 0;
  const Wide far = (a < 0) == (b < 0) ? kUnbounded : -kUnbounded;
  if (std::max({a, -a, b, -b}) >= kUnbounded) return far;
  // A bounded product stays bounded, so that its overflow is seen.
  Wide result = 0;
  return __builtin_mul_overflow(a, b, &result) ? far / 2 : std::clamp(result, -kUnbounded / 2, kUnbounded / 2);
}

Wide sum(Wide a, Wide b, Wide far) {
  return a == far || b == far ? far : std::clamp(a + b, -kUnbounded / 2, kUnbounded / 2);
}

/// An order that is the same in every run, which hashes and addresses are not.
std::strong_ordering compare(const Expr& a, const Expr& b) {
  if (a == b) return std::strong_ordering::equal;
  const auto key = [](const Expr& x) {
    return std::tuple(x->op, x->int_value, x->var ? x->var->id : 0, x->args.size());
  };
  if (const auto order = key(a) <=> key(b); std::is_neq(order)) return order;
  return std::lexicographical_compare_three_way(a->args.begin(), a->args.end(), b->args.begin(), b->args.end(),
                                                compare);
}

bool precedes(const Linear::Term& a, const Linear::Term& b) {
  return a.rank != b.rank ? a.rank < b.rank : std::is_lt(compare(a.atom, b.atom));
}

}  // namespace

Interval Interval::of(Type type) {
  if (type.element() == kInt32) return {INT32_MIN, INT32_MAX};
  const Wide count = type.is_bool() ? 2 : Wide{1} << type.bits;
  return type.kind == Type::Int ? Interval{-count / 2, count / 2 - 1} : Interval{0, count - 1};
}

bool Interval::fits(Type type) const {
  if (type.kind == Type::Int && type.bits >= 32 && is_int32(low) && is_int32(high)) return true;
  const Interval all = of(type);
  if (type.kind != Type::Int || type.bits < 32) return within(all);
  return (low == -kUnbounded || low >= all.low) && (high == kUnbounded || high <= all.high);
}

Interval operator+(Interval a, Interval b) { return {sum(a.low, b.low, -kUnbounded), sum(a.high, b.high, kUnbounded)}; }

Interval operator*(Interval a, Interval b) {
  if (b.is_point() && b.low > 0 && a.low <= a.high) return {product(a.low, b.low), product(a.high, b.low)};
  const auto [low, high] =
      std::minmax({product(a.low, b.low), product(a.low, b.high), product(a.high, b.low), product(a.high, b.high)});
  return {low, high};
}

Interval floor_div(Interval a, Wide divisor) {
  if (is_int32(a.low) && is_int32(a.high) && is_int32(divisor)) {
    const auto quotient = [&](Wide end) {
      return floor_quotient(static_cast<int64_t>(end), static_cast<int64_t>(divisor));
    };
    return {quotient(a.low), quotient(a.high)};
  }
  return {a.low == -kUnbounded ? a.low : floor_quotient(a.low, divisor),
          a.high == kUnbounded ? a.high : floor_quotient(a.high, divisor)};
}

Wide gcd(Wide a, Wide b) {
  if (is_int32(a) && is_int32(b)) return std::gcd(static_cast<int64_t>(a), static_cast<int64_t>(b));
  return b == 0 ? std::max(a, -a) : gcd(b, a % b);
}

Linear::Linear(const Expr& atom) : terms{{atom}} {
  // Searching each level of a very deep expression would take quadratic time.
  constexpr uint32_t kMaxSearchedSize = 512;
  if (atom->size > kMaxSearchedSize) {
    terms[0].rank = UINT64_MAX;
    return;
  }
  visit(atom, [&](const Expr& part) {
    if (part->var) terms[0].rank = std::max(terms[0].rank, part->var->id);
  });
}

Wide Linear::factor_of(const Expr& atom) const {
  const auto found = std::ranges::find_if(terms, [&](const Term& term) { return equal(term.atom, atom); });
  return found != terms.end() ? found->factor : 0;
}

Wide Linear::common_factor() const {
  Wide common = std::max(constant, -constant);
  for (const Term& term : terms) common = gcd(common, term.factor);
  return common;
}

Linear& Linear::add(const Linear& other, Wide factor) {
  if (factor == 0) return *this;
  constant += other.constant * factor;
  for (const Term& term : other.terms) {
    const auto same = std::ranges::find_if(terms, [&](const Term& ours) { return equal(ours.atom, term.atom); });
    if (same == terms.end()) {
      terms.insert(std::ranges::upper_bound(terms, term, precedes), {term.atom, term.factor * factor, term.rank});
    } else if ((same->factor += term.factor * factor) == 0) {
      terms.erase(same);
    }
  }
  return *this;
}

Linear Linear::divided(Wide divisor) const {
  Linear result = *this;
  result.constant /= divisor;
  for (Term& term : result.terms) term.factor /= divisor;
  return result;
}

Expr to_expr(const Linear& sum, Type type) {
  const auto number = [&](Wide value) { return constant(type, static_cast<int64_t>(value)); };
  const auto scaled = [&](const Expr& atom, Wide factor) {
    return factor == 1 ? cast(type, atom) : make(Op::Mul, {cast(type, atom), number(factor)});
  };
  Expr result;
  Wide rest = sum.constant;
  for (const auto& [atom, factor, rank] : sum.terms) {
    if (!result && factor < 0 && rest > 0) result = number(std::exchange(rest, 0));
    result = !result ? scaled(atom, factor)
                     : make(factor > 0 ? Op::Add : Op::Sub, {result, scaled(atom, std::max(factor, -factor))});
  }
  if (!result) return number(rest);
  return rest == 0 ? result : make(rest > 0 ? Op::Add : Op::Sub, {result, number(std::max(rest, -rest))});
}

}  // namespace tir2cl::ir
