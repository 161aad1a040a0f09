#include "codegen/tune/sample.h"

#include <unordered_map>

#include "ir/build.h"
#include "ir/walk.h"

namespace tir2cl::codegen {
namespace {

using namespace ir;

constexpr size_t kMaxEpilogueSize = 400;
constexpr size_t kMaxLeavesPerTerm = 16;

bool is_leaf(const Formula& formula) { return formula.kind == Formula::Number || formula.kind == Formula::Element; }

bool applies(const Formula& formula, Op op) { return formula.kind == Formula::Operation && formula.source->op == op; }

bool is_zero(const Formula& formula) {
  if (applies(formula, Op::Mul)) return is_zero(*formula.operands[0]) || is_zero(*formula.operands[1]);
  if (applies(formula, Op::Cast)) return is_zero(*formula.operands[0]);
  return (formula.kind == Formula::Constant && formula.source->float_value == 0) ||
         (formula.kind == Formula::Number && formula.place[0] == 0);
}

Expr literal_of(const Formula& formula) {
  return formula.kind == Formula::Number ? constant(formula.type, formula.place[0])
                                         : float_constant(formula.type, formula.source->float_value);
}

Sample::Leaf leaf_of(const Formula& formula) {
  return {formula.source != nullptr ? formula.source->memory : nullptr, formula.type, formula.place,
          formula.padding != nullptr ? literal_of(*formula.padding) : nullptr, formula.is_padded};
}

void collect_leaves(const Formula& formula, std::vector<Sample::Leaf>& leaves) {
  if (leaves.size() > kMaxLeavesPerTerm) throw NotRecoverable{"the terms of its sum are too large"};
  if (is_leaf(formula)) leaves.push_back(leaf_of(formula));
  for (const Formula* operand : formula.operands) {
    if (operand != nullptr) collect_leaves(*operand, leaves);
  }
}

/// The scalar expression of a Constant or an Operation, with `operand` giving those of its operands.
template <class F>
Expr expression_of(const Formula& formula, F&& operand) {
  if (formula.kind == Formula::Constant) return literal_of(formula);
  ExprNode node{.op = formula.source->op, .type = formula.type, .intrinsic = formula.source->intrinsic};
  for (size_t i = 0; i < formula.source->args.size(); ++i) node.args.push_back(operand(*formula.operands[i]));
  return make(std::move(node));
}

Expr read_term(const Formula& formula, std::vector<Var>& slots) {
  if (is_leaf(formula)) return ref(slots.emplace_back(make_var("operand", formula.type)));
  return expression_of(formula, [&](const Formula& operand) { return read_term(operand, slots); });
}

/// The operands of nested uses of one operator, in order. A sum goes without its terms that are zero.
std::vector<const Formula*> chain_of(const Formula& root, bool& drops_zero_terms) {
  constexpr size_t kMaxTerms = 1 << 20;
  std::vector<const Formula*> operands;
  for (std::vector<const Formula*> pending{&root}; !pending.empty();) {
    const Formula* next = pending.back();
    pending.pop_back();
    if (operands.size() > kMaxTerms) throw NotRecoverable{"its sum is too long"};
    if (applies(*next, root.source->op)) {
      pending.insert(pending.end(), {next->operands[1], next->operands[0]});
    } else if (root.source->op != Op::Add || !is_zero(*next)) {
      operands.push_back(next);
    } else if (next->kind == Formula::Operation && next->type.is_float()) {
      drops_zero_terms = true;
    }
  }
  return operands;
}

Bindings pair_up(const std::vector<Var>& from, const std::vector<Var>& to) {
  Bindings bindings;
  for (size_t i = 0; i < std::min(from.size(), to.size()); ++i) bindings[from[i]] = ref(to[i]);
  return bindings;
}

}  // namespace

Sample::Sample(const Formula& output) {
  epilogue = read_epilogue(output);
  if (!sum) throw NotRecoverable{"its outputs are not sums of like terms"};
}

Expr Sample::read_epilogue(const Formula& formula) {
  if (++visited_ > kMaxEpilogueSize) throw NotRecoverable{"its outputs are not sums of like terms"};
  if (is_leaf(formula)) {
    epilogue_leaves.push_back(leaf_of(formula));
    return ref(epilogue_slots.emplace_back(make_var("operand", formula.type)));
  }
  if (applies(formula, Op::Add) || applies(formula, Op::Max) || applies(formula, Op::Min)) return read_chain(formula);
  return expression_of(formula, [&](const Formula& operand) { return read_epilogue(operand); });
}

Expr Sample::read_chain(const Formula& formula) {
  const Op op = formula.source->op;
  const std::vector<const Formula*> operands = chain_of(formula, drops_zero_terms);
  std::unordered_map<size_t, size_t> counts;
  const Formula* commonest = nullptr;
  for (const Formula* operand : operands) {
    if (operand->kind == Formula::Constant || operand->kind == Formula::Number) continue;
    if (++counts[operand->shape] > (commonest != nullptr ? counts[commonest->shape] : 1)) commonest = operand;
  }
  const auto is_term = [&](const Formula* operand) {
    return commonest != nullptr && operand->shape == commonest->shape;
  };
  Exprs parts;
  if (commonest != nullptr) {
    // An epilogue may use the sum several times.
    const Formula* first = *std::ranges::find_if(operands, is_term);
    if (sum && (first != first_term_ || counts[first->shape] != terms.size()))
      throw NotRecoverable{"an output is made of several sums"};
    if (!sum) {
      for (const Formula* operand : operands) {
        if (is_term(operand)) collect_leaves(*operand, terms.emplace_back());
      }
      first_term_ = first;
      combine = op;
      sum = make_var("sum", formula.type);
      term = read_term(*first, term_slots);
    }
    parts.push_back(ref(sum));
  }
  for (const Formula* operand : operands) {
    if (is_term(operand)) continue;
    // Each work-item of a reduction across threads starts from the same constant, which a maximum needs only once.
    const Expr part = read_epilogue(*operand);
    if (op == Op::Add || std::ranges::none_of(parts, [&](const Expr& known) { return equal(known, part); })) {
      parts.push_back(part);
    } else {
      --visited_;
    }
  }
  Expr result = parts.empty() ? constant(formula.type, 0) : parts[0];
  for (size_t i = 1; i < parts.size(); ++i) result = make(op, {result, parts[i]});
  return result;
}

bool Sample::is_like(const Sample& other) const {
  Bindings slots = pair_up(other.epilogue_slots, epilogue_slots);
  slots[other.sum] = ref(sum);
  const auto same_memories = [](const std::vector<Leaf>& a, const std::vector<Leaf>& b) {
    return std::ranges::equal(a, b, {}, &Leaf::memory, &Leaf::memory);
  };
  return combine == other.combine && terms.size() == other.terms.size() && same_memories(terms[0], other.terms[0]) &&
         same_memories(epilogue_leaves, other.epilogue_leaves) && equal(epilogue, substitute(other.epilogue, slots)) &&
         equal(term, substitute(other.term, pair_up(other.term_slots, term_slots)));
}

}  // namespace tir2cl::codegen
