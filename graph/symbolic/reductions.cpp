// Removes the trace of tiling from reductions:
//
//   sum(t in 64) of (0 + sum(i in 16 where 64 * i + t < 1000) of A[64 * i + t])   =>   sum(k in 1000) of A[k]

#include "graph/symbolic/reductions.h"

#include <algorithm>

#include "graph/symbolic/axes.h"
#include "graph/symbolic/reroll.h"
#include "graph/symbolic/siblings.h"
#include "ir/build.h"

namespace tir2cl::graph::symbolic {
namespace {

using ir::Op;
using Node = FormulaNode;

bool is_idempotent(Op op) { return op != Op::Add && op != Op::Mul && op != Op::BitXor; }

/// Whether `formula` holds a reduction that cannot be computed before the loops over `counters`.
bool holds_nested(const Formula& formula, const Atoms& counters) {
  if (!formula->kinds.contains(Node::Reduce) || !uses_any(formula, counters)) return false;
  return formula->kind == Node::Reduce ||
         std::ranges::any_of(formula->args, [&](const Formula& arg) { return holds_nested(arg, counters); });
}

/// Builds the reductions by one operator.
class Builder {
 public:
  Builder(const Node& reduction, const Context& context)
      : op_(reduction.op), type_(reduction.type), identity_(identity_of(reduction)), context_(context) {}

  /// `op` over the points of `counters` at which `condition` holds.
  Formula reduce(const Atoms& counters, const Formula& condition, const Formula& term) const {
    if (equal(term, identity_)) return term;
    if (term->is(Op::IfThenElse) && equal(term->args[2], identity_))
      return reduce(counters, all_of({condition, term->args[0]}), term->args[1]);
    if (is_idempotent(op_) && is_true(condition) && !uses_any(term, counters))
      return choose(context_.simplify(is_inhabited(counters)), term, identity_);
    const auto is_start = [&](const Formula& arg) {
      return is_idempotent(op_) ? arg->is(Op::Const) : equal(arg, identity_);
    };
    if (term->is(op_) && term->args.size() == 2 &&
        (holds_nested(term, counters) || std::ranges::any_of(term->args, is_start)))
      return join(reduce(counters, condition, term->args[0]), reduce(counters, condition, term->args[1]));
    if (!holds_nested(term, counters)) return finish(counters, condition, term);
    if (term->kind == Node::Reduce && term->op == op_ && !term->reducer)
      return absorb(counters, condition, term, term->args[1]);
    // A factor of an inner sum moves into it.
    for (size_t i = 0; op_ == Op::Add && term->is(Op::Mul) && i < 2; ++i) {
      const Formula& sum = term->args[i];
      if (sum->kind == Node::Reduce && sum->op == Op::Add && !sum->reducer &&
          !holds_nested(term->args[1 - i], counters))
        return absorb(counters, condition, sum, operation(Op::Mul, type_, {sum->args[1], term->args[1 - i]}));
    }
    return finish(counters, condition, term);
  }

 private:
  Formula join(const Formula& a, const Formula& b) const {
    if (equal(a, identity_) || equal(b, identity_)) return equal(a, identity_) ? b : a;
    return operation(op_, type_, {a, b});
  }

  Formula absorb(Atoms counters, const Formula& condition, const Formula& inner, const Formula& term) const {
    counters.insert(counters.end(), inner->counters.begin(), inner->counters.end());
    return reduce(counters, all_of({condition, inner->args[0]}), term);
  }

  /// The tests in `term` that pad a reduction: they use only its counters, and where one fails the term is neutral.
  Formula padding_tests(const Atoms& counters, const Formula& term) const {
    Formulas found;
    visit(term, [&](const Formula& part) {
      if (part->kind != Node::Test || !uses_any(part, counters)) return;
      bool is_own = true;
      visit_atoms(part->index, [&](Atom atom) {
        is_own &= atom->kind != AtomNode::Counter || std::ranges::count(counters, atom) > 0;
      });
      if (is_own && equal(context_.assuming(negate(part)).simplify(term), identity_)) found.push_back(part);
    });
    return all_of(found);
  }

  Formula finish(const Atoms& counters, const Formula& condition, const Formula& term) const {
    constexpr uint32_t kMaxSearchedSize = 200;
    Nest nest{counters, term->size > kMaxSearchedSize ? condition : all_of({condition, padding_tests(counters, term)})};
    nest.body = {context_.inside(counters).assuming(nest.guard).simplify(term)};
    nest = normalize_axes(std::move(nest), context_);
    Formulas inner, outer;
    for (const Formula& part : conjuncts(context_.inside(nest.counters).simplify(nest.guard))) {
      Formulas& destination = uses_any(part, nest.counters) || !part->is_arithmetic_condition ? inner : outer;
      destination.push_back(part);
    }
    if (nest.counters.empty()) return choose(all_of({all_of(outer), all_of(inner)}), nest.body[0], identity_);
    const Formula reduction = make({.kind = Node::Reduce,
                                    .op = op_,
                                    .type = type_,
                                    .args = {all_of(inner), nest.body[0]},
                                    .counters = nest.counters});
    return choose(all_of(outer), reduction, identity_);
  }

  Op op_;
  ir::Type type_;
  Formula identity_;
  const Context& context_;
};

/// A reduction of several values, which takes in one whose results are just its terms.
Formula normalize_tuple(Node node, const Context& context) {
  const Formula first = node.args[1];
  bool takes_inner = first->kind == Node::Reduce && first->reducer == node.reducer;
  for (size_t i = 1; takes_inner && i < node.args.size(); ++i) {
    Node sibling = *first;
    sibling.component = i - 1;
    sibling.type = node.args[i]->type;
    takes_inner = equal(node.args[i], make(std::move(sibling)));
  }
  Nest nest{node.counters, node.args[0], {node.args.begin() + 1, node.args.end()}};
  if (takes_inner) {
    nest.counters.insert(nest.counters.end(), first->counters.begin(), first->counters.end());
    nest.guard = all_of({nest.guard, first->args[0]});
    nest.body.assign(first->args.begin() + 1, first->args.end());
  }
  nest = normalize_axes(std::move(nest), context);
  node.counters = nest.counters;
  node.args = nest.body;
  node.args.insert(node.args.begin(), nest.guard);
  return make(std::move(node));
}

/// Drops an initial value that the reduction beside it makes needless: the identity, or a constant that it has too.
Formula without_needless_start(const Formula& formula) {
  if (formula->kind != Node::Operation || formula->args.size() != 2) return formula;
  const Formula& start = formula->args[0];
  const Formula& rest = formula->args[1];
  if (rest->kind == Node::Reduce && rest->op == formula->op && !rest->reducer && equal(start, identity_of(*rest)))
    return rest;
  const bool is_extremum = formula->op == Op::Min || formula->op == Op::Max;
  return is_extremum && rest->is(formula->op) && equal(rest->args[0], start) ? rest : formula;
}

void add_operands(const Formula& formula, Op op, Formulas& operands) {
  if (!formula->is(op)) return operands.push_back(formula);
  for (const Formula& arg : formula->args) add_operands(arg, op, operands);
}

/// Rolls the operands of a chain of one operator for which `is_copy` holds into a reduction. Null if they are not
/// alike.
template <class F>
Formula roll_operands(const Formula& chain, size_t min_copies, const F& is_copy) {
  Formulas operands, others;
  add_operands(chain, chain->op, operands);
  const Formula identity = leaf(ir::identity_of(chain->op, chain->type));
  // The chain may be a tree that took the copies in any order, so they are sorted by the constants in their indices.
  std::vector<std::pair<std::vector<int64_t>, Formula>> sorted;
  for (const Formula& operand : operands) {
    if (!is_copy(operand)) {
      const bool is_repeat = is_idempotent(chain->op) && !others.empty() && equal(others.back(), operand);
      if (!is_repeat && !equal(operand, identity)) others.push_back(operand);
      continue;
    }
    auto& constants = sorted.emplace_back(std::vector<int64_t>(), operand).first;
    visit(operand->kind == Node::Reduce ? operand->args[1] : operand, [&](const Formula& part) {
      if (part->kind == Node::Number) constants.push_back(part->index.constant);
    });
  }
  std::ranges::stable_sort(
      sorted, {}, [](const auto& entry) -> const auto& { return entry.first; });
  std::vector<Guarded> copies;
  copies.reserve(sorted.size());
  for (const auto& entry : sorted) copies.push_back({truth(true), {entry.second}});
  const auto rolled = copies.size() >= min_copies ? reroll(copies) : std::nullopt;
  if (!rolled) return nullptr;
  Formula result = make({.kind = Node::Reduce,
                         .op = chain->op,
                         .type = chain->type,
                         .args = {truth(true), rolled->body.parts[0]},
                         .counters = rolled->digits});
  for (const Formula& other : others) result = operation(chain->op, chain->type, {other, result});
  return result;
}

bool is_chain(const Formula& formula) {
  return formula->kind == Node::Operation && ir::identity_of(formula->op, formula->type);
}

Formula normalize_within(const Formula& formula, Op parent, const Context& context) {
  if (!formula->kinds.contains(Node::Reduce)) return formula;
  const auto is_partial = [&](const Formula& operand) {
    return operand->kind == Node::Reduce && operand->op == formula->op;
  };
  if (const Formula rolled =
          formula->op != parent && is_chain(formula) ? roll_operands(formula, 2, is_partial) : nullptr)
    return normalize_within(rolled, formula->op, context);
  const Op own = formula->kind == Node::Operation ? formula->op : Op::Const;
  const Context inner = context.inside(formula->counters);
  const Formula mapped = map_args(formula, [&](const Formula& arg) { return normalize_within(arg, own, inner); });
  if (formula->kind != Node::Reduce || mapped->kind != Node::Reduce) return without_needless_start(mapped);
  if (mapped->reducer) return normalize_tuple(*mapped, context);
  return Builder(*mapped, context).reduce(mapped->counters, mapped->args[0], mapped->args[1]);
}

}  // namespace

Formulas reduction_results(const std::shared_ptr<const Reducer>& reducer, const Atoms& counters,
                           const Formula& condition, const Formulas& terms) {
  const std::vector<Op> operators = separate_operators(*reducer);
  Formulas results;
  for (size_t i = 0; i < terms.size(); ++i) {
    Node node{.kind = Node::Reduce, .type = terms[i]->type, .args = {condition}, .counters = counters};
    if (!operators.empty()) {
      node.op = operators[i];
      node.args.push_back(terms[i]);
    } else {
      node.reducer = reducer;
      node.component = i;
      node.args.insert(node.args.end(), terms.begin(), terms.end());
    }
    results.push_back(make(std::move(node)));
  }
  return results;
}

Formula roll_tree(const Formula& formula) {
  constexpr size_t kMinLeaves = 4;
  const auto is_leaf = [](const Formula& operand) { return !operand->is(Op::Const); };
  const Formula rolled = is_chain(formula) ? roll_operands(formula, kMinLeaves, is_leaf) : nullptr;
  return rolled ? rolled : formula;
}

Formula normalize_reductions(const Formula& formula, const Context& context) {
  return normalize_within(formula, Op::Const, context);
}

}  // namespace tir2cl::graph::symbolic
