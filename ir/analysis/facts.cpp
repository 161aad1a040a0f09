#include "ir/analysis/facts.h"

#include <array>
#include <bit>

#include "ir/fold.h"

namespace tir2cl::ir {
namespace {

constexpr Wide kUnbounded = Interval::kUnbounded;

// These keep each question cheap, however large the program. Past them the answer is only less precise.
constexpr uint32_t kMaxAnalysedSize = 512;
constexpr size_t kMaxAssumptions = 64;
constexpr size_t kMaxCombined = 6;
constexpr ptrdiff_t kMaxExtremes = 2;
constexpr size_t kMaxSteps = 2000;

bool is_small(const Linear& sum) {
  const Interval limit = Interval::of(kInt64);
  const auto small = [&](Wide value) { return Interval{value, value}.within(limit); };
  return small(sum.constant) && std::ranges::all_of(sum.terms, small, &Linear::Term::factor);
}

/// The values of `a - b` for which the comparison of `a` with `b` is `truth`.
Interval difference_where(Op op, bool truth) {
  switch (op) {
    case Op::Less: return truth ? Interval{.high = -1} : Interval{.low = 0};
    case Op::LessEqual: return truth ? Interval{.high = 0} : Interval{.low = 1};
    case Op::Greater: return difference_where(Op::LessEqual, !truth);
    case Op::GreaterEqual: return difference_where(Op::Less, !truth);
    default: return truth == (op == Op::Equal) ? Interval{0, 0} : Interval{};
  }
}

/// The range of the lesser of two values, or else of the greater.
Interval extreme_of(Interval a, Interval b, bool is_lesser) {
  return is_lesser ? Interval{join(a, b).low, meet(a, b).high} : Interval{meet(a, b).low, join(a, b).high};
}

}  // namespace

void Facts::declare_counter(const Var& var, const Expr& min, const Expr& extent) {
  const Linear last = linear(min) + linear(extent) - 1;
  const Interval values{range(min).low, std::min(range(last).high, (range(min) + range(extent)).high)};
  const bool is_exact = range(linear(min)).fits(var->type) && range(linear(extent)).fits(var->type);
  declare(var, is_exact && values.fits(var->type) ? values : meet({.low = values.low}, Interval::of(var->type)));
  if (!is_exact || min->reads_memory || extent->reads_memory) return;
  if (!last.is_constant()) assume(Linear(ref(var)) - last, {.high = 0});
  if (!as_int(min)) assume(Linear(ref(var)) - linear(min), {.low = 0});
}

void Facts::assume(const Expr& condition, bool truth) {
  const Exprs& args = condition->args;
  if (condition->op == Op::Not) return assume(args[0], !truth);
  if (condition->op == (truth ? Op::And : Op::Or)) {
    for (const Expr& arg : args) assume(arg, truth);
    return;
  }
  if (!is_comparison(condition->op) || condition->reads_memory || !args[0]->type.is_integer()) return;
  const Linear a = linear(args[0]);
  const Linear b = linear(args[1]);
  if (!range(a).fits(args[0]->type) || !range(b).fits(args[0]->type)) return;
  Interval values = difference_where(condition->op, truth);
  if (values.low == -kUnbounded && values.high == kUnbounded) {
    // Being unequal says something only at an end of the range.
    const Interval known = range(a - b);
    if (known.low != 0 && known.high != 0) return;
    values = known.low == 0 ? Interval{.low = 1} : Interval{.high = -1};
  }
  assume(a - b, values);
}

void Facts::assume(const Linear& sum, Interval values) {
  if (sum.is_constant() || assumed_.size() >= kMaxAssumptions || !is_small(sum)) return;
  Linear terms = sum - sum.constant;
  const Wide common = terms.common_factor();
  terms = terms.divided(common);
  values = values - Interval{sum.constant, sum.constant};
  values = meet(floor_div(values, common), floor_div(values * -1, common) * -1);
  assumed_.push_back({terms, values});

  // A product of counts is positive only if both are.
  if (const auto& [atom, factor, rank] = terms.terms[0];
      terms.terms.size() == 1 && atom->op == Op::Mul && (values * factor).low > 0) {
    const Interval a = range(linear(atom->args[0]));
    const Interval b = range(linear(atom->args[1]));
    if (a.low >= 0 && b.low >= 0 && a.fits(atom->type) && b.fits(atom->type)) {
      for (const Expr& operand : atom->args) assume(linear(operand), {.low = 1});
    }
  }

  // TVM writes `b * 256 + t < 500` as `b * 64 + t // 4 < 125`. Multiplying out gives the first back.
  for (const auto& [atom, factor, rank] : terms.terms) {
    const Wide divisor = atom->op == Op::FloorDiv ? as_int(atom->args[1]).value_or(0) : 0;
    if (divisor <= 0 || (factor != 1 && factor != -1)) continue;
    const Linear dividend = linear(atom->args[0]);
    if (!range(dividend).fits(atom->type)) continue;
    const Linear rest = terms - Linear(atom) * factor;
    return assume(rest * divisor + dividend * factor, values * divisor + Interval{0, divisor - 1} * factor);
  }
}

Linear Facts::linear(const Expr& expr) const {
  const Exprs& args = expr->args;
  if (expr->op == Op::Const) {
    return expr->type.kind == Type::UInt ? Wide{static_cast<uint64_t>(expr->int_value)} : expr->int_value;
  }
  if (expr->size > kMaxAnalysedSize) return Linear(expr);
  if (expr->op == Op::Add || expr->op == Op::Sub) {
    Linear sum = linear(args[0]);
    sum.add(linear(args[1]), expr->op == Op::Add ? 1 : -1);
    return sum;
  }
  if (expr->op == Op::Mul && (as_int(args[0]) || as_int(args[1]))) {
    const Linear a = linear(args[0]);
    const Linear b = linear(args[1]);
    if (is_small(a) && is_small(b)) return as_int(args[1]) ? a * b.constant : b * a.constant;
  }
  if (expr->op == Op::Cast && expr->type == kInt64 && args[0]->type == kInt32) {
    const Linear narrow = linear(args[0]);
    return range(narrow).fits(kInt32) ? narrow : Linear(expr);
  }
  return Linear(expr);
}

Interval Facts::range(const Expr& expr) const {
  const Type type = expr->type.element();
  if (expr->op == Op::Broadcast) return range(expr->args[0]);
  Interval values;
  if (expr->op == Op::Ramp) {
    const Linear base = linear(expr->args[0]);
    values = range(base) + range(expr->args[1]) * Interval{0, expr->type.lanes - 1};
  } else {
    const bool may_be_sum =
        expr->op == Op::Const || expr->op == Op::Cast || (expr->op >= Op::Add && expr->op <= Op::Mul);
    values = may_be_sum && !expr->type.is_vector() ? range(linear(expr)) : range_of_atom(expr);
  }
  return values.fits(type) ? values : Interval::of(type);
}

Interval Facts::range(const Linear& sum, size_t first_assumption) const {
  Interval values{sum.constant, sum.constant};
  for (const auto& term : sum.terms) values = values + range_of_atom(term.atom) * term.factor;
  // `min(i, n - 1) - n` is `min(i - n, -1)`, which has better bounds since something cancels.
  const auto is_extreme = [](const auto& term) { return term.atom->op == Op::Min || term.atom->op == Op::Max; };
  if (sum.terms.size() > 1 && std::ranges::count_if(sum.terms, is_extreme) <= kMaxExtremes) {
    for (const auto& term : sum.terms) {
      if (!is_extreme(term) || term.atom->size > kMaxAnalysedSize) continue;
      const std::array chosen{linear(term.atom->args[0]), linear(term.atom->args[1])};
      const auto cancels = [&](const Linear& operand) {
        return std::ranges::any_of(operand.terms, [&](const auto& part) {
          const Wide other = sum.factor_of(part.atom);
          return other != 0 && (other > 0) != ((part.factor > 0) == (term.factor > 0));
        });
      };
      const auto is_exact = [&](const Linear& operand) {
        return is_small(operand) && range(operand, assumed_.size()).fits(term.atom->type);
      };
      if (std::ranges::none_of(chosen, cancels) || !is_small(sum) || !std::ranges::all_of(chosen, is_exact)) continue;
      const Linear rest = sum - Linear(term.atom) * term.factor;
      const Interval a = range(rest + chosen[0] * term.factor, first_assumption);
      const Interval b = range(rest + chosen[1] * term.factor, first_assumption);
      values = meet(values, extreme_of(a, b, (term.atom->op == Op::Min) == (term.factor > 0)));
      break;
    }
  }
  // What is assumed of `i - 4 * n` bounds `i // 4 - n` too, which four times that shows.
  for (size_t i = 0; i < sum.terms.size() && sum.terms.size() == 2 && first_assumption == 0; ++i) {
    const auto& [atom, factor, rank] = sum.terms[i];
    const Wide divisor = atom->op == Op::FloorDiv ? as_int(atom->args[1]).value_or(0) : 0;
    if (divisor <= 0 || atom->args[0]->op != Op::Var || !is_small(sum) || divisor > INT32_MAX) continue;
    const auto relates = [&, &dividend = atom->args[0], &other = sum.terms[1 - i].atom](const Assumption& assumption) {
      return assumption.sum.factor_of(dividend) != 0 && assumption.sum.factor_of(other) != 0;
    };
    if (std::ranges::none_of(assumed_, relates)) continue;
    const Linear scaled = (sum - Linear(atom) * factor) * divisor + Linear(atom->args[0]) * factor;
    const Interval multiples = range(scaled, 0) - Interval{0, divisor - 1} * factor;
    values = meet(values, meet(floor_div(multiples, divisor), floor_div(multiples * -1, divisor) * -1));
  }
  size_t combined = 0;
  for (size_t i = first_assumption; i < assumed_.size() && sum.terms.size() > 1 && combined < kMaxCombined; ++i) {
    const auto& [part, known] = assumed_[i];
    if (part.terms.size() == 1) continue;
    if (!std::ranges::all_of(part.terms, [&](const auto& term) { return sum.factor_of(term.atom) != 0; })) continue;
    Wide tried = 0;
    for (const auto& term : {part.terms.front(), part.terms.back()}) {
      const Wide factor = sum.factor_of(term.atom);
      if (factor % term.factor != 0 || factor / term.factor == tried) continue;
      tried = factor / term.factor;
      const Linear rest = sum - part * tried;
      // Only a use that takes out every atom of the assumption goes on to others, which bounds the search.
      const size_t next = rest.terms.size() + part.terms.size() == sum.terms.size() ? i + 1 : assumed_.size();
      values = meet(values, meet(known, range(part, assumed_.size())) * tried + range(rest, next));
      ++combined;
    }
  }
  // Contradictory assumptions belong to code that never runs, where any answer will do.
  return {values.low, std::max(values.low, values.high)};
}

Interval Facts::range_of_quotient(const Expr& atom) const {
  const Interval a = range(atom->args[0]);
  const Interval b = range(atom->args[1]);
  const bool is_quotient = atom->op == Op::Div || atom->op == Op::FloorDiv;
  if (b.low < 0 || b.high <= 0) return Interval::of(atom->type);
  if (a.low < 0 && (atom->op == Op::Div || atom->op == Op::Mod)) return is_quotient ? join(a, {0, 0}) : join(b * -1, b);
  if (is_quotient) return join(floor_div(a, std::max<Wide>(b.low, 1)), floor_div(a, b.high));
  const Interval whole = floor_div(a, b.high);
  if (b.is_point() && whole.is_point()) return a - whole * b.low;
  Interval values = b - Interval{1, 1};
  values.low = 0;
  if (a.low >= 0) values.high = std::min(values.high, a.high);
  return values;
}

Interval Facts::range_by_operands(const Expr& atom) const {
  const Interval all = Interval::of(atom->type);
  const auto of = [&](size_t position) { return range(atom->args[position]); };
  const auto powers = [&] {
    const Interval counts{0, atom->type.bits - 1};
    const Interval given = of(1);
    const Interval count = given.within(counts) ? given : counts;
    return Interval{Wide{1} << count.low, Wide{1} << count.high};
  };
  Interval values = all;
  switch (atom->op) {
    case Op::Var:
      if (const auto found = declared_.find(atom->var); found != declared_.end()) values = found->second;
      break;
    case Op::Cast:
      if (!atom->args[0]->type.is_float()) values = of(0);
      break;
    // A sum is an atom only if it is a vector.
    case Op::Add: values = of(0) + of(1); break;
    case Op::Sub: values = of(0) - of(1); break;
    case Op::Mul: values = of(0) * of(1); break;
    case Op::Div:
    case Op::Mod:
    case Op::FloorDiv:
    case Op::FloorMod: values = range_of_quotient(atom); break;
    case Op::Min:
    case Op::Max: values = extreme_of(of(0), of(1), atom->op == Op::Min); break;
    case Op::ShiftLeft: values = of(0) * powers(); break;
    case Op::ShiftRight: {
      const Interval a = of(0);
      const Interval divisors = powers();
      values = join(floor_div(a, divisors.low), floor_div(a, divisors.high));
      break;
    }
    case Op::BitAnd:
      for (const Interval mask : {of(0), of(1)}) {
        if (mask.low >= 0) values = meet(values, {0, mask.high});
      }
      break;
    case Op::BitOr:
    case Op::BitXor:
      if (const Interval either = join(of(0), of(1)); either.within({0, INT64_MAX})) {
        values = {0, (Wide{1} << std::bit_width(static_cast<uint64_t>(either.high))) - 1};
      }
      break;
    case Op::Select:
    case Op::IfThenElse: values = join(of(1), of(2)); break;
    case Op::Lane: values = of(0); break;
    case Op::Vector:
      values = of(0);
      for (size_t lane = 1; lane < atom->args.size(); ++lane) values = join(values, of(lane));
      break;
    default: break;
  }
  return values.fits(atom->type) ? values : all;
}

Interval Facts::range_of_atom(const Expr& atom) const {
  const bool is_outermost = steps_++ == 0;
  const bool is_analysed = atom->size <= kMaxAnalysedSize && steps_ <= kMaxSteps;
  Interval values = is_analysed ? range_by_operands(atom) : Interval::of(atom->type);
  if (is_outermost) steps_ = 0;
  for (const auto& [sum, known] : assumed_) {
    if (sum.terms.size() == 1 && equal(sum.terms[0].atom, atom)) values = meet(values, known * sum.terms[0].factor);
  }
  return {values.low, std::max(values.low, values.high)};
}

}  // namespace tir2cl::ir
