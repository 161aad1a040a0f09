#include <numeric>

#include "ir/analysis/simplify.h"
#include "ir/build.h"
#include "ir/fold.h"

namespace tir2cl::ir {
namespace {

/// The divisor of an atom that applies `op` with a positive constant, and otherwise 0.
Wide divisor_of(const Expr& atom, Op op) {
  return atom->op == op ? std::max<Wide>(as_int(atom->args[1]).value_or(0), 0) : 0;
}

/// The atom of a sum that is nothing else, or null.
Expr lone_atom(const Linear& sum) {
  return sum.terms.size() == 1 && sum.terms[0].factor == 1 && sum.constant == 0 ? sum.terms[0].atom : nullptr;
}

/// A sum as `high * unit + low`, where `low` has the terms that `unit` does not divide.
struct Parts {
  Linear high, low;
  Wide unit = 1;
};

Parts split(const Linear& sum, Wide unit) {
  Linear high = sum.only([&](const auto& term) { return term.factor % unit == 0; }).divided(unit);
  high.constant = floor_quotient(sum.constant, unit);
  return {high, sum - high * unit, unit};
}

/// Splits so that `low` is from 0 to `unit - 1`, for the largest such unit above 1 that divides `multiple`.
std::optional<Parts> split_digits(const Facts& facts, const Linear& sum, Wide multiple) {
  std::vector<Wide> units{multiple};
  for (const auto& term : sum.terms) units.push_back(gcd(term.factor, multiple));
  std::ranges::sort(units, std::greater());
  for (size_t i = 0; i < units.size() && units[i] > 1; ++i) {
    if (i > 0 && units[i] == units[i - 1]) continue;
    Parts parts = split(sum, units[i]);
    const Interval carry = floor_div(facts.range(parts.low), parts.unit);
    if (carry.is_point()) return Parts{parts.high + carry.low, parts.low - carry.low * parts.unit, parts.unit};
  }
  return std::nullopt;
}

bool has_small_factors(const Linear& sum) {
  const auto small = [](Wide value) { return Interval{value, value}.fits(kInt64); };
  return small(sum.constant) && std::ranges::all_of(sum.terms, small, &Linear::Term::factor);
}

}  // namespace

bool Simplifier::is_narrow(const Linear& sum) const {
  Wide reach = std::max(sum.constant, -sum.constant);
  for (const auto& term : sum.terms) {
    if (term.atom->type != kInt32) return false;
    reach += (range(term.atom) * term.factor).magnitude();
  }
  return reach <= INT32_MAX;
}

Expr Simplifier::express(const Linear& sum, Type type) const {
  if (type == kInt64 && !sum.is_constant() && is_narrow(sum)) return cast(type, to_expr(sum, kInt32));
  return to_expr(sum, type);
}

Linear Simplifier::atom(Op op, const Linear& a, const Linear& b, Type type) const {
  if (type == kInt64 && op != Op::Mul && is_narrow(a) && is_narrow(b)) type = kInt32;
  return Linear(make(op, {express(a, type), express(b, type)}));
}

Linear Simplifier::quotient(const Linear& sum, Wide divisor, Type type) {
  if (divisor == 1) return sum;
  if (const Interval all = floor_div(range(sum), divisor); all.is_point()) return all.low;
  const auto [whole, rest, unit] = split(sum, divisor);
  if (!range(rest).fits(type)) return atom(Op::FloorDiv, sum, divisor, type);
  if (const auto digits = split_digits(*this, rest, divisor)) {
    return whole + quotient(digits->high, divisor / digits->unit, type);
  }
  if (const Expr inner = lone_atom(rest)) {
    const Wide first = divisor_of(inner, Op::FloorDiv);
    const Wide modulus = divisor_of(inner, Op::FloorMod);
    const Linear dividend = first + modulus != 0 ? linear(inner->args[0]) : Linear();
    if (range(dividend).fits(inner->type)) {
      if (first != 0 && first * divisor <= INT32_MAX) return whole + quotient(dividend, first * divisor, type);
      if (modulus != 0 && modulus % divisor == 0) {
        return whole + remainder(quotient(dividend, divisor, type), modulus / divisor, type);
      }
    }
  }
  return whole + atom(Op::FloorDiv, rest, divisor, type);
}

Linear Simplifier::remainder(const Linear& sum, Wide divisor, Type type) {
  if (divisor == 1) return 0;
  if (const Interval all = floor_div(range(sum), divisor); all.is_point()) return sum - all.low * divisor;
  const Linear rest = split(sum, divisor).low;
  if (!range(rest).fits(type)) return atom(Op::FloorMod, sum, divisor, type);
  if (const auto digits = split_digits(*this, rest, divisor)) {
    return remainder(digits->high, divisor / digits->unit, type) * digits->unit + digits->low;
  }
  if (const Expr inner = lone_atom(rest)) {
    const Wide modulus = divisor_of(inner, Op::FloorMod);
    const Linear dividend = modulus != 0 ? linear(inner->args[0]) : Linear();
    if (modulus != 0 && modulus % divisor == 0 && range(dividend).fits(inner->type))
      return remainder(dividend, divisor, type);
  }
  return atom(Op::FloorMod, rest, divisor, type);
}

/// Joins `x // c * c + x % c` into `x`, and `x // c % d * c + x % c` into `x % (c * d)`.
Linear Simplifier::recombine(Linear sum, Type type) {
  for (size_t i = 0; i < sum.terms.size() && sum.terms.size() > 1; ++i) {
    const auto [low, factor, rank] = sum.terms[i];
    const Wide modulus = divisor_of(low, Op::FloorMod);
    const auto partners = sum.only([&, factor = factor](const auto& term) { return term.factor == factor * modulus; });
    if (modulus == 0 || partners.is_constant()) continue;
    const Linear dividend = linear(low->args[0]);
    if (!range(dividend).fits(low->type)) continue;
    const Linear high = quotient(dividend, modulus, type);
    for (const auto& partner : partners.terms) {
      const Wide outer = divisor_of(partner.atom, Op::FloorMod);
      const bool is_whole = high.factor_of(partner.atom) == 1;
      if (!is_whole && (outer == 0 || outer * modulus > INT32_MAX)) continue;
      const Linear upper = is_whole ? high : remainder(high, outer, type);
      if (!std::ranges::all_of(upper.terms, [&](const auto& term) { return sum.factor_of(term.atom) != 0; })) continue;
      if (upper.factor_of(partner.atom) != 1) continue;
      const Linear joined = is_whole ? dividend : remainder(dividend, outer * modulus, type);
      Linear result = sum + (joined - upper * modulus - Linear(low)) * factor;
      if (to_expr(result, type)->size < to_expr(sum, type)->size) return recombine(std::move(result), type);
    }
  }
  return sum;
}

Linear Simplifier::canonical_cast(const Expr& expr) {
  const Expr& operand = expr->args[0];
  if (!is_index_arithmetic(operand)) return linear(simplify_vector(with_args(expr, {simplify(operand)})));
  Linear sum = canonical(operand);
  const bool keeps_value = expr->type == kInt32 ? is_narrow(sum) : range(sum).fits(operand->type);
  if (keeps_value) return sum;
  const Expr value = express(sum, operand->type);
  return as_int(value) ? Linear(wrap(expr->type, value->int_value)) : Linear(cast(expr->type, value));
}

Linear Simplifier::canonical_operator(const Expr& expr) {
  const Type type = expr->type;
  const Linear a = canonical(expr->args[0]);
  const Linear b = canonical(expr->args[1]);
  Op op = expr->op;
  if (a.is_constant() && b.is_constant()) {
    const auto wrapped = [&](const Linear& x) { return wrap(type, static_cast<int64_t>(x.constant)); };
    if (const auto value = fold(op, type, wrapped(a), wrapped(b))) return *value;
  }
  const Wide number = b.is_constant() && Interval{b.constant, b.constant}.fits(type) ? b.constant : -1;
  const bool is_count = number >= 0 && number < type.bits - 1;
  if (has_small_factors(a) && has_small_factors(b)) {
    if (op == Op::Mul && b.is_constant()) return a * b.constant;
    if (op == Op::Mul && a.is_constant()) return b * a.constant;
    if (op == Op::ShiftLeft && is_count) return a * (Wide{1} << number);
  }
  if (op == Op::Mul && type == kInt64 && is_narrow(a) && is_narrow(b) &&
      (range(a) * range(b)).within(Interval::of(kInt32)))
    return Linear(make(op, {express(a, kInt32), express(b, kInt32)}));
  if (op == Op::Mul || !range(a).fits(type) || !range(b).fits(type)) {
    return Linear(make(op, {express(a, type), express(b, type)}));
  }
  if ((op == Op::Div || op == Op::Mod) && range(a).low >= 0 && range(b).low >= 0) {
    op = op == Op::Div ? Op::FloorDiv : Op::FloorMod;
  }
  if (op == Op::FloorDiv && number > 0) return quotient(a, number, type);
  if (op == Op::FloorMod && number > 0) return remainder(a, number, type);
  if (op == Op::ShiftRight && is_count) return quotient(a, Wide{1} << number, type);
  if (op == Op::BitAnd && number >= 0 && number < INT32_MAX && (number & (number + 1)) == 0) {
    return remainder(a, number + 1, type);
  }
  if (op == Op::Min || op == Op::Max) {
    const Interval difference = range(a - b);
    if (difference.high <= 0 || difference.low >= 0) return (difference.high <= 0) == (op == Op::Min) ? a : b;
  }
  if (op == Op::ShiftLeft || op == Op::ShiftRight) {
    // The width decides how a count wraps, so only a shift that is seen to fit may be narrowed.
    const Interval counts = range(b);
    const bool fits = counts.within({0, 30}) && (op == Op::ShiftRight || is_narrow(a * (Wide{1} << counts.high)));
    if (!fits) return Linear(make(op, {express(a, type), express(b, type)}));
  }
  return atom(op, a, b, type);
}

Linear Simplifier::canonical(const Expr& expr) {
  switch (expr->op) {
    case Op::Const: return expr->int_value;
    case Op::Var: {
      const auto found = bound_.find(expr->var);
      return found != bound_.end() ? linear(found->second) : Linear(expr);
    }
    case Op::Add:
    case Op::Sub: {
      Linear sum = canonical(expr->args[0]);
      sum.add(canonical(expr->args[1]), expr->op == Op::Add ? 1 : -1);
      return recombine(std::move(sum), expr->type);
    }
    case Op::Cast: return canonical_cast(expr);
    case Op::Select:
    case Op::IfThenElse: return linear(simplify_choice(expr));
    default: break;
  }
  if (expr->op >= Op::Mul && expr->op <= Op::BitXor) return canonical_operator(expr);
  return linear(simplify_vector(map_args(expr, [&](const Expr& arg) { return simplify(arg); })));
}

Expr Simplifier::below_zero(Linear sum, Type type) {
  const Interval values = range(sum);
  if (values.high < 0 || values.low >= 0) return boolean(values.high < 0);
  // Small terms that cannot change the outcome go, which often leaves a condition that loops do not change.
  for (size_t i = 0; i < sum.terms.size(); ++i) {
    const Wide magnitude = std::max(sum.terms[i].factor, -sum.terms[i].factor);
    if (const auto digits = split_digits(*this, sum, magnitude)) return below_zero(digits->high, type);
  }
  const Linear left = sum.only([](const auto& term) { return term.factor > 0; });
  const Linear right = left - sum;
  if (!range(left).fits(type) || !range(right).fits(type) || !range(right - 1).fits(type)) return nullptr;
  if (!Interval{sum.constant - 1, sum.constant + 1}.fits(type)) return nullptr;
  if (type == kInt64 && is_narrow(left) && is_narrow(right)) type = kInt32;
  if (!left.is_constant()) return make(Op::Less, {express(left, type), express(right, type)});
  if (!range(right - right.constant).fits(type)) return nullptr;
  return make(Op::GreaterEqual, {express(right - right.constant, type), express(1 - right.constant, type)});
}

Expr Simplifier::compare(const Expr& expr) {
  Type type = expr->args[0]->type;
  const Linear a = canonical(expr->args[0]);
  const Linear b = canonical(expr->args[1]);
  if (range(a).fits(type) && range(b).fits(type)) {
    Expr result;
    if (expr->op == Op::Less) result = below_zero(a - b, type);
    if (expr->op == Op::LessEqual) result = below_zero(a - b - 1, type);
    if (expr->op == Op::Greater) result = below_zero(b - a, type);
    if (expr->op == Op::GreaterEqual) result = below_zero(b - a - 1, type);
    if (result) return result;
    const Interval difference = range(a - b);
    const bool is_equality = expr->op == Op::Equal || expr->op == Op::NotEqual;
    if (is_equality && (difference.is_point() || !difference.overlaps({0, 0}))) {
      return boolean(difference.overlaps({0, 0}) == (expr->op == Op::Equal));
    }
    if (is_narrow(a) && is_narrow(b)) type = kInt32;
  }
  return binary(expr->op, express(a, type), express(b, type));
}

}  // namespace tir2cl::ir
