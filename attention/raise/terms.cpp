#include "attention/raise/terms.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "ir/fold.h"
#include "ir/intrinsic.h"

namespace tir2cl::attention {

using ir::Op;

namespace {

constexpr size_t kMaxTerms = 6'000'000;

uint64_t mix(uint64_t hash, uint64_t more) { return std::rotl((hash ^ more) * 0x9E3779B97F4A7C15, 29); }

int64_t multiply_add(ir::Type type, int64_t a, int64_t b, int64_t c) {
  return *ir::fold(Op::Add, type, *ir::fold(Op::Mul, type, a, b), c);
}

}  // namespace

TermPool::TermPool() : nodes_(1), table_(1 << 12) {}

size_t TermPool::slot_of(const Node& node, std::span<const Term> operands) const {
  uint64_t hash = mix(static_cast<uint64_t>(node.op) << 8 | node.type.bits, static_cast<uint64_t>(node.value) << 16);
  hash = mix(hash, static_cast<uint64_t>(node.value) >> 32);
  for (const Term each : operands) hash = mix(hash, each);
  for (size_t slot = mix(hash, 0) & (table_.size() - 1);; slot = (slot + 1) & (table_.size() - 1)) {
    if (table_[slot] == kUnknown) return slot;
    const Node& other = nodes_[table_[slot]];
    if (other.kind == node.kind && other.op == node.op && other.type == node.type && other.value == node.value &&
        std::ranges::equal(operands, std::span(operands_).subspan(other.first, other.count)))
      return slot;
  }
}

Term TermPool::intern(Node node, std::span<const Term> operands) {
  if (nodes_.size() * 2 > table_.size()) {
    if (nodes_.size() > kMaxTerms) throw Refusal{"its tiles are too large to follow"};
    table_.assign(table_.size() * 4, kUnknown);
    for (Term term = 1; term < nodes_.size(); ++term)
      table_[slot_of(nodes_[term], std::span(operands_).subspan(nodes_[term].first, nodes_[term].count))] = term;
  }
  Term& found = table_[slot_of(node, operands)];
  if (found != kUnknown) return found;
  const bool is_offset = node.kind == Sum && operands.size() == 2 && as_int(operands[1]) == 1;
  uint64_t shape =
      node.kind == Plain && node.op != Op::Const ? mix(static_cast<uint64_t>(node.op), node.value << 8) : 0;
  for (size_t i = 0; i < operands.size(); ++i) {
    const Node part = (*this)[operands[i]];
    node.traits |= part.traits;
    shape = mix(shape, node.kind == Sum && i % 2 == 1 ? operands[i] : part.shape);
  }
  node.shape = is_offset ? nodes_[operands[0]].shape : static_cast<uint32_t>(shape);
  node.first = static_cast<uint32_t>(operands_.size());
  node.count = static_cast<uint32_t>(operands.size());
  operands_.insert(operands_.end(), operands.begin(), operands.end());
  found = static_cast<Term>(nodes_.size());
  nodes_.push_back(node);
  return found;
}

Terms TermPool::operands(Term term) const {
  const Node node = (*this)[term];
  return {operands_.begin() + node.first, operands_.begin() + node.first + node.count};
}

bool TermPool::calls(Term term, std::string_view name) const {
  return is(term, Op::Call) && origin(term)->intrinsic->name == name;
}

std::optional<double> TermPool::as_float(Term term) const {
  if (!is(term, Op::Const) || !(*this)[term].type.is_float()) return std::nullopt;
  return std::bit_cast<double>(nodes_[term].value);
}

TermPool::Parts TermPool::parts(Term term) const {
  if (const auto value = as_int(term)) return {*value};
  if (nodes_[term].kind != Sum) return {0, {{term, 1}}};
  Parts result{nodes_[term].value};
  for (size_t i = 0; i < nodes_[term].count; i += 2)
    result.multiples.emplace_back(operand(term, i), *as_int(operand(term, i + 1)));
  return result;
}

Term TermPool::number(ir::Type type, double value) {
  return intern({Plain, Op::Const, type, std::bit_cast<int64_t>(value)}, {});
}

int64_t TermPool::position_of(const ir::ExprNode& expr) {
  const auto found = std::ranges::find_if(origins_, [&](const ir::Expr& other) {
    return other->var == expr.var && other->memory == expr.memory && other->intrinsic == expr.intrinsic;
  });
  if (found != origins_.end()) return found - origins_.begin();
  origins_.push_back(ir::make(expr));
  return std::ssize(origins_) - 1;
}

Term TermPool::variable(const ir::Var& var, uint8_t traits) {
  return intern({Plain, Op::Var, var->type, position_of(*ir::ref(var)), traits}, {});
}

Term TermPool::loop_result(Kind kind, const Terms& operands) {
  return intern({kind, Op::Const, ir::kFloat32, 0, HasLoop}, operands);
}

/// `a + b * factor`.
Term TermPool::add(Term a, Term b, int64_t factor) {
  const ir::Type type = (*this)[a].type;
  Parts sum = parts(a);
  const Parts more = parts(b);
  for (const auto& [atom, times] : more.multiples) {
    auto found = std::ranges::find(sum.multiples, atom, &std::pair<Term, int64_t>::first);
    if (found == sum.multiples.end()) found = sum.multiples.emplace(found, atom, 0);
    found->second = multiply_add(type, times, factor, found->second);
  }
  std::erase_if(sum.multiples, [](const auto& each) { return each.second == 0; });
  sum.constant = multiply_add(type, more.constant, factor, sum.constant);
  if (sum.multiples.empty()) return integer(type, sum.constant);
  if (sum.constant == 0 && sum.multiples.size() == 1 && sum.multiples[0].second == 1) return sum.multiples[0].first;
  std::ranges::sort(sum.multiples, {},
                    [&](const auto& each) { return std::pair(nodes_[each.first].shape, each.first); });
  Terms all;
  for (const auto& [atom, times] : sum.multiples) all.insert(all.end(), {atom, integer(type, times)});
  return intern({Sum, Op::Const, type, sum.constant}, all);
}

Term TermPool::binary(Op op, Term a, Term b) {
  if (a == kUnknown || b == kUnknown) return kUnknown;
  const ir::Type type = (*this)[a].type;
  const ir::Type result = ir::is_comparison(op) ? ir::kBool : type;
  const auto x = as_int(a);
  const auto y = as_int(b);
  if (x && y) {
    if (const auto value = ir::fold(op, type, *x, *y)) return integer(result, *value);
  }
  if ((op == Op::And || op == Op::Or) && (x || y))
    return ((x ? *x : *y) != 0) == (op == Op::And) ? (x ? b : a) : (x ? a : b);
  if (type == ir::kInt32 || type == ir::kInt64) {
    if (op == Op::Add || op == Op::Sub) return add(a, b, op == Op::Add ? 1 : -1);
    if (op == Op::Mul && (x || y)) return add(integer(type, 0), x ? b : a, x ? *x : *y);
    // TVM's simplifier turns orderings round and moves their terms, so each becomes `sum < 0`.
    if (op >= Op::Less && op <= Op::GreaterEqual) {
      const Term difference = op <= Op::LessEqual ? add(a, b, -1) : add(b, a, -1);
      const Term excess = add(difference, integer(type, op == Op::Less || op == Op::Greater ? 0 : 1), -1);
      return as_int(excess) ? integer(result, as_int(excess) < 0 ? 1 : 0)
                            : plain(Op::Less, result, {excess, integer(type, 0)});
    }
  }
  return plain(op, result, {a, b});
}

Term TermPool::negate(Term condition) {
  if (const auto truth = as_int(condition)) return integer(ir::kBool, *truth == 0 ? 1 : 0);
  return is(condition, Op::Not) ? operand(condition, 0) : plain(Op::Not, ir::kBool, {condition});
}

Term TermPool::given(Term term, Term condition, bool truth) const {
  if (is(condition, Op::Not)) return given(term, operand(condition, 0), !truth);
  return is(term, Op::IfThenElse) && operand(term, 0) == condition ? operand(term, truth ? 1 : 2) : term;
}

Term TermPool::keep_choice(Term condition, Term chosen, Term otherwise) {
  return plain(Op::IfThenElse, (*this)[chosen != kUnknown ? chosen : otherwise].type, {condition, chosen, otherwise});
}

Term TermPool::choose(Term condition, Term chosen, Term otherwise) {
  if (const auto truth = as_int(condition)) return *truth != 0 ? chosen : otherwise;
  if (is(condition, Op::Not)) return choose(operand(condition, 0), otherwise, chosen);
  chosen = given(chosen, condition, true);
  otherwise = given(otherwise, condition, false);
  if (chosen == otherwise) return chosen;
  // A mask moves inwards, to the score: `max(m, s) if c else m`, and `exp2(s - m) if c else exp2(t - m)`.
  const ir::Type type = (*this)[chosen].type;
  if (type.is_float() && is(chosen, Op::Max) && operand(chosen, 0) == otherwise)
    return binary(Op::Max, otherwise, choose(condition, operand(chosen, 1), number(type, -HUGE_VAL)));
  if (calls(chosen, "exp2") && calls(otherwise, "exp2")) {
    const Term a = operand(chosen, 0);
    const Term b = operand(otherwise, 0);
    if (is(a, Op::Sub) && is(b, Op::Sub) && operand(a, 1) == operand(b, 1))
      return with_operands(chosen, {binary(Op::Sub, choose(condition, operand(a, 0), operand(b, 0)), operand(a, 1))});
  }
  return keep_choice(condition, chosen, otherwise);
}

Term TermPool::with_operands(Term term, const Terms& operands) {
  Node node = nodes_[term];
  node.traits = node.op == Op::Load && node.type.is_float() ? HasFloatLoad : 0;
  return intern(node, operands);
}

Term TermPool::apply(const ir::ExprNode& expr, std::span<const Term> operands) {
  const ir::Type type = expr.type.element();
  if (expr.op == Op::Select || expr.op == Op::IfThenElse) return choose(operands[0], operands[1], operands[2]);
  if (expr.op >= Op::Add && expr.op <= Op::Or && operands.size() == 2) return binary(expr.op, operands[0], operands[1]);
  if (std::ranges::count(operands, kUnknown) > 0) return kUnknown;
  if (expr.op == Op::Not) return negate(operands[0]);
  if (expr.op == Op::Call && expr.intrinsic->name == "tvm_thread_invariant") return operands[0];
  if (expr.op == Op::Cast && !type.is_float()) {
    if (const auto value = as_int(operands[0])) return integer(type, ir::wrap(type, *value));
    if (type.is_bool() && is(operands[0], Op::Cast) && (*this)[operand(operands[0], 0)].type.is_bool())
      return operand(operands[0], 0);
  }
  Node node{Plain, expr.op, type};
  if (expr.op == Op::Load || expr.op == Op::Call) node.value = position_of(expr);
  if (expr.op == Op::Load && type.is_float()) node.traits = HasFloatLoad;
  return intern(node, operands);
}

void TermPool::flatten(Term term, Op op, Terms& out) const {
  for (Terms pending{term}; !pending.empty();) {
    const Term next = pending.back();
    pending.pop_back();
    if (is(next, op)) {
      pending.insert(pending.end(), {operand(next, 1), operand(next, 0)});
    } else {
      out.push_back(next);
    }
    // A sum that doubles itself in a loop has few terms, but ever more operands.
    if (out.size() > kMaxTerms) throw Refusal{"its sums are too long to follow"};
  }
}

}  // namespace tir2cl::attention
