#include "graph/symbolic/formula.h"

#include <algorithm>
#include <bit>
#include <unordered_set>

#include "ir/analysis/simplify.h"
#include "ir/build.h"

namespace tir2cl::graph::symbolic {
namespace {

using ir::Op;
using Node = FormulaNode;

// Counted as a tree, since a stage has no lets.
constexpr uint32_t kMaxSize = 100'000;
constexpr uint32_t kMaxDepth = 2000;

size_t mix(size_t hash, size_t value) { return (std::rotl(hash, 23) ^ value) * 0x9E3779B97F4A7C15ULL; }

bool is_index_type(ir::Type type) { return type == ir::kInt32 || type == ir::kInt64; }

/// And or Or, flattened and without repeats.
Formula connect(Op op, const Formulas& operands) {
  Formulas kept;
  for (const Formula& operand : operands) {
    if (op == Op::And ? is_false(operand) : is_true(operand)) return operand;
    for (const Formula& part : operand->is(op) ? operand->args : Formulas{operand}) {
      if (std::ranges::none_of(kept, [&](const Formula& known) { return equal(known, part); })) kept.push_back(part);
    }
  }
  return kept.size() == 1 ? kept[0] : make({.op = op, .type = ir::kBool, .args = std::move(kept)});
}

Formula comparison(Op op, const Index& difference) {
  switch (op) {
    case Op::Less: return is_nonnegative(-difference - 1);
    case Op::LessEqual: return is_nonnegative(-difference);
    case Op::Greater: return is_nonnegative(difference - 1);
    case Op::GreaterEqual: return is_nonnegative(difference);
    case Op::Equal: return is_zero(difference);
    default: return negate(is_zero(difference));
  }
}

bool is_small(const Index& index) {
  const auto fits = [](int64_t value) { return std::abs(value) <= INT32_MAX; };
  return fits(index.constant) && std::ranges::all_of(index.terms, fits, &Index::Term::factor);
}

/// The exact value of a binary operator, where an index can hold it.
std::optional<Index> exact_value(Op op, ir::Type type, const Index& a, const Index& b, const Prover& prover) {
  const bool is_count = b.is_constant() && b.constant >= 0 && b.constant < type.bits - 1 && b.constant < 31;
  const bool is_mask =
      b.is_constant() && b.constant >= 0 && b.constant < INT32_MAX && (b.constant & (b.constant + 1)) == 0;
  switch (op) {
    case Op::Add: return a + b;
    case Op::Sub: return a - b;
    case Op::Mul:
      return is_small(a) && is_small(b) && (a.is_uniform() || b.is_uniform()) ? std::optional(a * b) : std::nullopt;
    case Op::Min: return minimum(a, b, prover);
    case Op::Max: return -minimum(-a, -b, prover);
    case Op::Div:
    case Op::Mod:
      if (!prover.proves_nonnegative(a)) return std::nullopt;
      return exact_value(op == Op::Div ? Op::FloorDiv : Op::FloorMod, type, a, b, prover);
    case Op::FloorDiv:
    case Op::FloorMod: {
      if (!b.is_uniform() || !is_small(b) || !prover.proves_nonnegative(b - 1)) return std::nullopt;
      const Index quotient = floor_div(a, b, a.is_uniform() ? Prover() : prover);
      return op == Op::FloorDiv ? quotient : a - quotient * b;
    }
    case Op::ShiftLeft:
    case Op::ShiftRight:
      if (!is_count) return std::nullopt;
      return exact_value(op == Op::ShiftLeft ? Op::Mul : Op::FloorDiv, type, a, int64_t{1} << b.constant, prover);
    case Op::BitAnd: return is_mask ? exact_value(Op::FloorMod, type, a, b + 1, prover) : std::nullopt;
    default: return std::nullopt;
  }
}

/// Null unless the operation on numbers gives a number or a condition.
Formula fold_numbers(Op op, ir::Type type, const Formulas& args, const Prover& prover) {
  const Index& a = args[0]->index;
  if (ir::is_comparison(op)) {
    const Index difference = a - args[1]->index;
    // To the exact test, a scalar parameter that is no size is data, and `0 < x` and `x >= 1` are different formulas.
    const auto is_data = [](const Index::Term& term) {
      return term.atom->kind == AtomNode::Symbol && term.atom->range.low < 0;
    };
    return std::ranges::any_of(difference.terms, is_data) ? nullptr : comparison(op, difference);
  }
  if (op == Op::Cast && a.is_constant() && !is_index_type(type))
    return leaf(ir::Simplifier().simplify(ir::cast(type, ir::constant(args[0]->type, a.constant))));
  if (!is_index_type(type)) return nullptr;
  if (op == Op::Cast) {
    const bool keeps_value =
        type == ir::kInt64 || args[0]->type == type || prover.range(a).within(ir::Interval::of(type));
    return keeps_value ? number(a, type) : nullptr;
  }
  auto value = args.size() == 2 ? exact_value(op, type, a, args[1]->index, prover) : std::nullopt;
  if (!value || (!rough_range(*value).fits(type) && !prover.range(*value).fits(type))) return nullptr;
  return number(std::move(*value), type);
}

/// Null unless both operands are the float zero, and so is the result.
Formula fold_zeros(Op op, const Formulas& args) {
  const auto is_float_zero = [](const Formula& arg) { return arg->is(Op::Const) && ir::is_constant(arg->origin, 0); };
  return (op == Op::Add || op == Op::Mul) && std::ranges::all_of(args, is_float_zero) ? args[0] : nullptr;
}

Formula substitute(const Formula& formula, const Substitution& values, std::unordered_map<const Node*, Formula>& done) {
  if ((formula->counter_mask & values.counter_mask()) == 0) return formula;
  Formula& result = done[formula.get()];
  if (result) return result;
  if (formula->kind != Node::Number && formula->kind != Node::Test)
    return result = map_args(formula, [&](const Formula& arg) { return substitute(arg, values, done); });
  Index index = values(formula->index);
  if (index == formula->index) return result = formula;
  return result = formula->kind == Node::Test ? is_nonnegative(index) : number(std::move(index), formula->type);
}

}  // namespace

Formula make(Node node) {
  Workspace::spend();
  node.kinds = {};
  node.kinds.add(node.kind);
  node.is_arithmetic_condition = node.kind == Node::Test || node.is(Op::And) || node.is(Op::Or);
  node.size = node.depth = 1;
  node.counter_mask = node.index.counter_mask();
  node.hash = mix(node.kind << 8 | static_cast<int>(node.op), node.index.hash());
  for (const Formula& arg : node.args) {
    node.kinds.add(arg->kinds);
    node.is_arithmetic_condition &= arg->is_arithmetic_condition;
    node.size += arg->size;
    node.depth = std::max(node.depth, arg->depth + 1);
    node.counter_mask |= arg->counter_mask;
    // A reduction's hash must not depend on which counters it binds.
    if (node.kind != Node::Reduce) node.hash = mix(node.hash, arg->hash);
  }
  if (node.size > kMaxSize || node.depth > kMaxDepth)
    throw Refusal{"its formula is too long to write without variables"};
  return std::make_shared<const Node>(std::move(node));
}

bool is_alike(const Node& a, const Node& b) {
  if (a.kind != b.kind || a.op != b.op || a.type != b.type || a.args.size() != b.args.size()) return false;
  if (a.reducer != b.reducer || a.component != b.component || a.proviso != b.proviso) return false;
  if (a.is(Op::Const) || a.is(Op::Var)) return ir::equal(a.origin, b.origin);
  return (!a.is(Op::Load) && !a.is(Op::Call)) ||
         (a.origin->memory == b.origin->memory && a.origin->intrinsic == b.origin->intrinsic);
}

bool equal(const Formula& a, const Formula& b) {
  if (a == b) return true;
  if (a->hash != b->hash || !is_alike(*a, *b) || a->index != b->index) return false;
  if (a->counters == b->counters) return std::ranges::equal(a->args, b->args, equal);
  const auto renamed = renaming(b->counters, a->counters);
  return renamed && std::ranges::equal(a->args, b->args, [&](const Formula& ours, const Formula& theirs) {
           return equal(ours, substitute(theirs, *renamed));
         });
}

Formula number(Index index, ir::Type type) {
  return make({.kind = Node::Number, .type = type, .index = std::move(index)});
}

Formula leaf(const ir::Expr& expr) {
  const auto value = ir::as_int(expr);
  if (value && expr->type.is_bool()) return truth(*value != 0);
  if (value && is_index_type(expr->type) && *value >= -(INT64_MAX >> 3) && *value <= INT64_MAX >> 3)
    return number(*value, expr->type);
  Formulas args;
  for (const ir::Expr& arg : expr->args) args.push_back(leaf(arg));
  return make({.op = expr->op, .type = expr->type, .args = std::move(args), .origin = expr});
}

Formula unknown(ir::Type type, const char* reason) {
  return make({.kind = Node::Unknown, .type = type, .reason = reason});
}

Formula truth(bool value) { return make({.op = value ? Op::And : Op::Or, .type = ir::kBool}); }

Formula is_nonnegative(const Index& index) {
  const ir::Interval rough = rough_range(index);
  if (rough.low >= 0 || rough.high < 0) return truth(rough.low >= 0);
  Index simple = same_sign(index);
  if (simple.is_constant()) return truth(simple.constant >= 0);
  for (const auto& [atom, factor] : simple.terms) {
    if (atom->kind != AtomNode::Min || atom->counter_mask == 0) continue;
    const Index rest = simple - Index::of(atom, factor);
    const Formulas sides{is_nonnegative(rest + atom->left * factor), is_nonnegative(rest + atom->right * factor)};
    return factor > 0 ? all_of(sides) : any_of(sides);
  }
  return make({.kind = Node::Test, .type = ir::kBool, .index = std::move(simple)});
}

Formula is_zero(const Index& index) { return all_of({is_nonnegative(index), is_nonnegative(-index)}); }

Formula is_within(const Index& index, const Index& extent) {
  return all_of({is_nonnegative(index), is_nonnegative(extent - 1 - index)});
}

Formula is_inhabited(const Atoms& counters) {
  Formulas tests;
  for (const Atom counter : counters) tests.push_back(is_nonnegative(extent_of(counter) - 1));
  return all_of(tests);
}

Formula all_of(const Formulas& conditions) { return connect(Op::And, conditions); }

Formula any_of(const Formulas& conditions) { return connect(Op::Or, conditions); }

Formula negate(const Formula& condition) {
  if (condition->kind == Node::Test) return is_nonnegative(-condition->index - 1);
  if (condition->is(Op::Not)) return condition->args[0];
  if (!condition->is_arithmetic_condition) return make({.op = Op::Not, .type = ir::kBool, .args = {condition}});
  Formulas opposites;
  for (const Formula& arg : condition->args) opposites.push_back(negate(arg));
  return connect(condition->is(Op::And) ? Op::Or : Op::And, opposites);
}

Formulas conjuncts(const Formula& condition) { return condition->is(Op::And) ? condition->args : Formulas{condition}; }

Formula choose(const Formula& condition, const Formula& value, const Formula& otherwise) {
  return operation(Op::IfThenElse, value->type, {condition, value, otherwise});
}

Formula operation(Op op, ir::Type type, Formulas args, const ir::Expr& origin, const Prover& prover) {
  if (op == Op::And || op == Op::Or) return connect(op, args);
  if (op == Op::Not) return negate(args[0]);
  if (op == Op::Select || op == Op::IfThenElse) {
    if (is_true(args[0]) || is_false(args[0])) return args[is_true(args[0]) ? 1 : 2];
    if (args[0]->is_arithmetic_condition && equal(args[1], args[2])) return args[1];
    // A constant, such as the zero of padding, goes last.
    if (op == Op::IfThenElse && args[0]->kind == Node::Test && args[1]->is(Op::Const) && !args[2]->is(Op::Const))
      return choose(negate(args[0]), args[2], args[1]);
    if (op == Op::IfThenElse && args[1]->is(op) && equal(args[1]->args[2], args[2]))
      return choose(all_of({args[0], args[1]->args[0]}), args[1]->args[1], args[2]);
  }
  const bool has_numbers = op != Op::Load && op != Op::Call && op != Op::Reinterpret &&
                           std::ranges::all_of(args, [](const Formula& arg) { return arg->kind == Node::Number; });
  if (Formula folded = has_numbers ? fold_numbers(op, type, args, prover) : fold_zeros(op, args)) return folded;
  return make({.op = op, .type = type, .args = std::move(args), .origin = origin});
}

Formula with_args(const Formula& formula, Formulas args, const Prover& prover) {
  if (args == formula->args) return formula;
  if (formula->kind == Node::Operation)
    return operation(formula->op, formula->type, std::move(args), formula->origin, prover);
  if (formula->kind == Node::Reduce && is_false(args[0])) return identity_of(*formula);
  Node node = *formula;
  node.args = std::move(args);
  return make(std::move(node));
}

void visit(const Formula& formula, const std::function<void(const Formula&)>& function) {
  std::unordered_set<const Node*> seen;
  for (std::vector<const Formula*> pending{&formula}; !pending.empty();) {
    const Formula& next = *pending.back();
    pending.pop_back();
    if (next.use_count() > 1 && !seen.insert(next.get()).second) continue;
    function(next);
    for (size_t i = next->args.size(); i-- > 0;) pending.push_back(&next->args[i]);
  }
}

bool uses(const Formula& formula, Atom counter) {
  if ((formula->counter_mask & counter->counter_mask) == 0) return false;
  return formula->index.uses(counter) ||
         std::ranges::any_of(formula->args, [&](const Formula& arg) { return uses(arg, counter); });
}

bool uses_any(const Formula& formula, const Atoms& counters) {
  return std::ranges::any_of(counters, [&](Atom counter) { return uses(formula, counter); });
}

Formula substitute(const Formula& formula, const Substitution& values) {
  std::unordered_map<const Node*, Formula> done;
  return substitute(formula, values, done);
}

std::optional<Substitution> renaming(const Atoms& from, const Atoms& to) {
  if (!std::ranges::equal(from, to, {}, extent_of, extent_of)) return std::nullopt;
  Substitution values;
  for (size_t i = 0; i < from.size(); ++i) {
    if (from[i] != to[i]) values.set(from[i], Index::of(to[i]));
  }
  return values;
}

Formula identity_of(const Node& reduction) {
  return leaf(reduction.reducer ? reduction.reducer->identities[reduction.component]
                                : ir::identity_of(reduction.op, reduction.type));
}

}  // namespace tir2cl::graph::symbolic
