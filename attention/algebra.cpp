#include "attention/algebra.h"

#include "ir/build.h"
#include "ir/fold.h"
#include "ir/walk.h"

namespace tir2cl::attention {

using namespace ir;

namespace {

bool is_index(Type type) { return type == kInt32 || type == kInt64; }

/// The divisor of a quotient by a positive constant, and otherwise 0.
Wide divisor_of(const Expr& atom) {
  return atom->op == Op::FloorDiv ? std::max<int64_t>(as_int(atom->args[1]).value_or(0), 0) : 0;
}

/// The lesser or the greater of two bounds. A missing one gives way if `is_tightening`, and otherwise wins.
Expr combine_bounds(Op op, const Expr& a, const Expr& b, bool is_tightening) {
  if (a && b) return binary(op, a, b);
  return is_tightening ? (a ? a : b) : nullptr;
}

}  // namespace

void Algebra::declare(const graph::Axis& axis) {
  const auto extent = as_int(axis.extent);
  ranges_.declare(axis.var, {0, extent ? *extent - 1 : Interval::kUnbounded});
  const Expr& size = axis.extent->op == Op::Cast ? axis.extent->args[0] : axis.extent;
  if (size->op == Op::Var) ranges_.declare(size->var, {.low = 1});
}

void Algebra::assume(const Expr& condition, bool truth) {
  if (condition->op == Op::Not) return assume(condition->args[0], !truth);
  if (condition->op == (truth ? Op::And : Op::Or)) {
    for (const Expr& arg : condition->args) assume(arg, truth);
  } else if (const auto excess = excess_of(condition)) {
    negatives_.push_back(truth ? *excess : Linear(-1) - *excess);
  } else {
    known_.emplace_back(condition, truth);
  }
}

Linear Algebra::quotient(const Linear& sum, Wide divisor, Type type) const {
  Linear whole(floor_quotient(sum.constant, divisor));
  for (const auto& term : sum.terms) whole.add(Linear(term.atom), term.factor / divisor);
  Linear rest = sum - whole * divisor;
  if (const Interval values = floor_div(ranges_.range(rest), divisor); values.is_point()) return whole + values.low;
  const Wide common = gcd((rest - rest.constant).common_factor(), divisor);
  rest = (rest - rest.constant % common).divided(common);
  divisor /= common;
  if (rest.terms.size() == 1 && rest.terms[0].factor == 1) {
    const Expr& atom = rest.terms[0].atom;
    if (const Wide first = divisor_of(atom); first != 0 && first * divisor <= INT32_MAX)
      return whole + quotient(sum_of(atom->args[0]) + rest.constant * first, first * divisor, type);
  }
  const auto is_narrow = [](const auto& term) { return term.atom->type == kInt32 && term.factor == 1; };
  if (divisor <= INT32_MAX && std::ranges::all_of(rest.terms, is_narrow)) type = kInt32;
  return whole + Linear(floor_div(to_expr(rest, type), static_cast<int64_t>(divisor)));
}

Linear Algebra::sum_of(const Expr& expr) const {
  const Exprs& args = expr->args;
  if (const auto value = as_int(expr)) return *value;
  if (expr->op == Op::Cast && expr->type == kInt64 && args[0]->type == kInt32) return sum_of(args[0]);
  if (expr->op == Op::Add) return sum_of(args[0]) + sum_of(args[1]);
  if (expr->op == Op::Sub) return sum_of(args[0]) - sum_of(args[1]);
  if (expr->op == Op::Mul || expr->op == Op::FloorDiv || expr->op == Op::FloorMod) {
    const Linear a = sum_of(args[0]);
    const Linear b = sum_of(args[1]);
    if (expr->op == Op::Mul && b.is_constant()) return a * b.constant;
    if (expr->op == Op::Mul && a.is_constant()) return b * a.constant;
    if (b.is_constant() && b.constant > 0) {
      const Linear whole = quotient(a, b.constant, expr->type);
      return expr->op == Op::FloorDiv ? whole : a - whole * b.constant;
    }
    return Linear(with_args(expr, {express(a, expr->type), express(b, expr->type)}));
  }
  const Expr simple = simplify_operands(expr);
  const bool has_folded = simple->op != expr->op;
  return has_folded ? sum_of(simple) : Linear(simple);
}

Expr Algebra::express(Linear sum, Type type) const {
  for (const auto& term : std::vector(sum.terms)) {
    const Wide divisor = divisor_of(term.atom);
    const Wide factor = sum.factor_of(term.atom);
    if (divisor == 0 || factor == 0 || factor % divisor != 0) continue;
    const Linear dividend = sum_of(term.atom->args[0]);
    const Linear rest = sum + (dividend - Linear(term.atom) * divisor) * (factor / divisor);
    if (rest.terms.size() + dividend.terms.size() + 1 != sum.terms.size()) continue;
    sum = rest - Linear(make(Op::FloorMod, term.atom->args)) * (factor / divisor);
  }
  return to_expr(sum, type);
}

std::optional<Linear> Algebra::excess_of(const Expr& condition) const {
  const Op op = condition->op;
  if (op < Op::Less || op > Op::GreaterEqual || !is_index(condition->args[0]->type)) return std::nullopt;
  const Linear difference = sum_of(condition->args[0]) - sum_of(condition->args[1]);
  const bool is_strict = op == Op::Less || op == Op::Greater;
  return difference * (op <= Op::LessEqual ? 1 : -1) - (is_strict ? 0 : 1);
}

bool Algebra::is_negative(const Linear& sum) const {
  // Each assumed sum is at most -1, so it is enough that the rest is negative.
  const auto is_shown = [&](const Linear& rest) { return ranges_.range(rest).high < 0; };
  for (size_t i = 0; i < negatives_.size(); ++i) {
    const Linear rest = sum - negatives_[i] - 1;
    if (is_shown(rest)) return true;
    for (size_t j = 0; j < i; ++j) {
      if (is_shown(rest - negatives_[j] - 1)) return true;
    }
  }
  return is_shown(sum);
}

Expr Algebra::simplify_operands(const Expr& expr) const {
  const Expr simple = map_args(expr, [&](const Expr& arg) { return simplify(arg); });
  const Exprs& args = simple->args;
  if (simple->op == Op::IfThenElse || simple->op == Op::Select) {
    if (const auto truth = as_int(args[0])) return args[*truth != 0 ? 1 : 2];
    return equal(args[1], args[2]) ? args[1] : simple;
  }
  if (simple->op == Op::Not && as_int(args[0])) return boolean(args[0]->int_value == 0);
  const bool is_binary = simple->op >= Op::Add && simple->op <= Op::Or && args.size() == 2;
  return is_binary && args[0]->type == args[1]->type ? binary(simple->op, args[0], args[1]) : simple;
}

Expr Algebra::simplify(const Expr& expr) const {
  if (is_index(expr->type)) return express(sum_of(expr), expr->type);
  if (const auto excess = excess_of(expr)) {
    if (is_negative(*excess)) return boolean(true);
    if (is_negative(Linear(-1) - *excess)) return boolean(false);
    const Linear left = excess->only([](const auto& term) { return term.factor > 0; });
    return less(express(left, expr->args[0]->type), express(left - *excess, expr->args[0]->type));
  }
  Expr simple = simplify_operands(expr);
  for (const auto& [condition, truth] : known_) {
    if (equal(condition, expr) || equal(condition, simple)) return boolean(truth);
  }
  return simple;
}

Span Algebra::exact_span_of(const Expr& condition, const Var& var) const {
  const auto excess = excess_of(condition);
  if (!excess) return {};
  const Linear own = excess->only([&](const auto& term) { return uses(term.atom, var); });
  if (own.terms.size() != 1) return {};
  const auto& [atom, factor, rank] = own.terms[0];
  const Wide divisor = divisor_of(atom);
  if ((divisor != 0 ? atom->args[0] : atom)->var != var) return {};
  const Linear rest = *excess - own;
  const Wide step = std::max<Wide>(divisor, 1);
  const auto bound = [&](const Linear& sum) {
    const Expr wide = express(sum, condition->args[0]->type);
    return wide->type == var->type ? wide : cast(kInt32, binary(Op::Max, binary(Op::Min, wide, INT32_MAX), INT32_MIN));
  };
  if (factor == 1) return {nullptr, bound(rest * -step)};
  if (factor == -1) return {bound((rest + 1) * step), nullptr};
  return {};
}

Span Algebra::span_of(const Expr& condition, const Var& var) const {
  const Exprs& args = condition->args;
  const bool is_choice = condition->op == Op::IfThenElse || condition->op == Op::Select;
  if (!is_choice && condition->op != Op::And && condition->op != Op::Or) return exact_span_of(condition, var);
  const Span a = span_of(args[args.size() - 2], var);
  const Span b = span_of(args.back(), var);
  if (is_choice && !uses(args[0], var)) {
    const auto choose = [&](const Expr& x, const Expr& y, int64_t none) -> Expr {
      const Expr missing = constant(var->type, none);
      return x || y ? guarded(args[0], x ? x : missing, y ? y : missing) : nullptr;
    };
    return {choose(a.begin, b.begin, INT32_MIN), choose(a.end, b.end, INT32_MAX)};
  }
  const bool is_both = condition->op == Op::And;
  return {combine_bounds(is_both ? Op::Max : Op::Min, a.begin, b.begin, is_both),
          combine_bounds(is_both ? Op::Min : Op::Max, a.end, b.end, is_both)};
}

}  // namespace tir2cl::attention
