#include "graph/symbolic/context.h"

#include <algorithm>

namespace tir2cl::graph::symbolic {

using ir::Op;

void Context::assume(const Formula& condition) {
  for (const Formula& part : conjuncts(condition)) {
    // Two values that are not established may look the same and yet differ.
    if (part->kinds.contains(FormulaNode::Unknown) || part->kinds.contains(FormulaNode::Provided)) continue;
    if (part->kind != FormulaNode::Test) {
      others_.push_back(part);
    } else if (std::ranges::count(prover_.facts, part->index) == 0) {
      prover_.facts.push_back(part->index);
      assume_factors_positive(part->index);
    }
  }
}

void Context::assume_factors_positive(const Index& fact) {
  for (const auto& [atom, factor] : fact.terms) {
    if (atom->kind != AtomNode::Product || rough_range(fact - Index::of(atom, factor)).high >= 0) continue;
    for (const Atom part : atom->factors) {
      if (part->range.low == 0) assume(is_nonnegative(Index::of(part) - 1));
    }
  }
}

Context Context::assuming(const Formula& condition) const {
  Context result = *this;
  result.assume(condition);
  return result;
}

Context Context::inside(const Atoms& counters) const {
  Context result = *this;
  for (const Atom counter : counters) {
    if (!extent_of(counter).is_constant()) result.assume(is_nonnegative(extent_of(counter) - 1));
  }
  return result;
}

Formula Context::simplify_conjunction(const Formulas& conditions) const {
  Formulas kept;
  Context inner = *this;
  for (const Formula& condition : conditions) {
    Formula simple = inner.simplify(condition);
    if (is_false(simple)) return simple;
    inner.assume(simple);
    for (const Formula& part : conjuncts(simple)) kept.push_back(part);
  }
  // A later test may imply an earlier one. Only tests are dropped, and only if no other operand relies on them.
  if (std::ranges::all_of(kept, &FormulaNode::is_arithmetic_condition)) {
    for (size_t i = kept.size(); kept.size() > 1 && i-- > 0;) {
      if (i + 1 == kept.size()) continue;
      Context others = *this;
      for (size_t j = 0; j < kept.size(); ++j) {
        if (j != i) others.assume(kept[j]);
      }
      Formula simple = others.simplify(kept[i]);
      if (is_false(simple)) return simple;
      if (is_true(simple)) kept.erase(kept.begin() + static_cast<ptrdiff_t>(i));
    }
  }
  return all_of(kept);
}

Formula Context::simplify(const Formula& formula) const {
  const Formulas& args = formula->args;
  if (formula->kind == FormulaNode::Number) {
    Index index = symbolic::simplify(formula->index, prover_);
    return index == formula->index ? formula : number(std::move(index), formula->type);
  }
  if (formula->kind == FormulaNode::Test) {
    if (prover_.proves_nonnegative(formula->index)) return truth(true);
    if (prover_.proves_nonnegative(-formula->index - 1)) return truth(false);
    const Index index = symbolic::simplify(formula->index, prover_);
    return index == formula->index ? formula : is_nonnegative(index);
  }
  if (formula->type.is_bool() && !others_.empty()) {
    const Formula opposite = negate(formula);
    for (const Formula& known : others_) {
      if (equal(known, formula) || equal(known, opposite)) return truth(equal(known, formula));
    }
  }
  if (args.empty()) return formula;
  if (formula->is(Op::And)) return simplify_conjunction(args);
  if (formula->is(Op::Or) && formula->is_arithmetic_condition)
    return negate(simplify_conjunction(conjuncts(negate(formula))));
  if (formula->is(Op::IfThenElse) || formula->is(Op::Select)) {
    const Formula condition = simplify(args[0]);
    if (is_true(condition) || is_false(condition)) return simplify(args[is_true(condition) ? 1 : 2]);
    const auto branch = [&](const Formula& value, bool holds) {
      const bool is_leaf = value->args.empty() && value->index.is_constant();
      return is_leaf ? value : assuming(holds ? condition : negate(condition)).simplify(value);
    };
    // What is simplified under a condition may only be evaluated under it.
    if (formula->is(Op::Select) && !formula->kinds.contains(FormulaNode::Unknown))
      return with_args(formula, {condition, simplify(args[1]), simplify(args[2])});
    return choose(condition, branch(args[1], true), branch(args[2], false));
  }
  Formulas simple;
  if (formula->kind == FormulaNode::Reduce) {
    Context inner = inside(formula->counters);
    simple.push_back(inner.simplify(args[0]));
    inner.assume(simple[0]);
    for (size_t i = 1; i < args.size(); ++i) simple.push_back(inner.simplify(args[i]));
  } else {
    for (const Formula& arg : args) simple.push_back(simplify(arg));
  }
  return with_args(formula, std::move(simple), prover_);
}

}  // namespace tir2cl::graph::symbolic
