#pragma once

#include <optional>
#include <span>
#include <vector>

#include "graph/symbolic/index.h"
#include "ir/expr.h"

namespace tir2cl::attention {

using graph::symbolic::Refusal;

/// The value of one scalar as a formula. Equal formulas are equal numbers.
using Term = uint32_t;
using Terms = std::vector<Term>;

/// Owns terms. A tile has some hundred thousand of them, which is why they are not `ir::Expr`.
///
/// Integer constants are folded and integer sums are sorted. Floats and divisions stay as they were written. So the
/// terms that one statement gives for different work-items differ only in their integer constants.
class TermPool {
 public:
  enum Kind : uint8_t {
    /// A value of which nothing is known.
    Unknown,
    /// `op` of the operands. `value` holds a constant's bits, or the position of an `origin`.
    Plain,
    /// `value`, plus each even operand times the constant that follows it.
    Sum,
    /// What a cell holds at the start of a trip of a loop. `value` tells such terms apart.
    State,
    /// The greatest of the first operand, and of the others in every trip of the loop over the keys.
    Peak,
    /// The operands are a Peak and then pairs of a score and a value: a first pair, and those of every trip. This is
    /// the sum over all pairs of `exp2(score - peak) * value`.
    Total,
  };

  /// What a term holds at any depth.
  enum Trait : uint8_t { HasState = 1, HasLoop = 2, HasTrip = 4, HasFloatLoad = 8 };

  struct Node {
    Kind kind = Unknown;
    ir::Op op = ir::Op::Const;
    ir::Type type;
    int64_t value = 0;
    uint8_t traits = 0;
    /// A hash that ignores integer constants.
    uint32_t shape = 0;
    uint32_t first = 0, count = 0;
  };

  /// An integer as a constant plus multiples of other terms.
  struct Parts {
    int64_t constant = 0;
    std::vector<std::pair<Term, int64_t>> multiples;
  };

  static constexpr Term kUnknown = 0;

  TermPool();

  Node operator[](Term term) const { return is_small(term) ? Node{Plain, ir::Op::Const, ir::kInt32} : nodes_[term]; }
  Term operand(Term term, size_t position) const { return operands_[nodes_[term].first + position]; }
  Terms operands(Term term) const;
  bool is(Term term, ir::Op op) const { return (*this)[term].kind == Plain && (*this)[term].op == op; }
  bool has(Term term, Trait trait) const { return ((*this)[term].traits & trait) != 0; }
  /// Whether the term is a call of that intrinsic.
  bool calls(Term term, std::string_view name) const;
  /// For a variable, a load or a call: an expression that has the same variable, memory or intrinsic.
  const ir::Expr& origin(Term term) const { return origins_[static_cast<size_t>(nodes_[term].value)]; }

  std::optional<int64_t> as_int(Term term) const {
    if (is_small(term)) return static_cast<int32_t>(term << 1) >> 1;
    const Node& node = nodes_[term];
    if (node.kind != Plain || node.op != ir::Op::Const || node.type.is_float()) return std::nullopt;
    return node.value;
  }
  std::optional<double> as_float(Term term) const;
  Parts parts(Term term) const;

  Term integer(ir::Type type, int64_t value) {
    const bool is_immediate = type == ir::kInt32 && value >= -(1 << 30) && value < 1 << 30;
    return is_immediate ? static_cast<Term>(value) | kSmall : intern({Plain, ir::Op::Const, type, value}, {});
  }
  Term number(ir::Type type, double value);
  Term variable(const ir::Var& var, uint8_t traits = 0);
  Term state(ir::Type type) { return intern({State, ir::Op::Const, type, states_++, HasState}, {}); }
  Term loop_result(Kind kind, const Terms& operands);

  /// One lane of what `expr` computes, given those of its operands.
  Term apply(const ir::ExprNode& expr, std::span<const Term> operands);
  Term binary(ir::Op op, Term a, Term b);
  Term negate(Term condition);
  Term choose(Term condition, Term chosen, Term otherwise);
  /// A choice that stays one even if its condition is a constant.
  Term keep_choice(Term condition, Term chosen, Term otherwise);
  /// The term without a choice by that condition at its top.
  Term given(Term term, Term condition, bool truth) const;
  /// The same operation on other operands of the same types.
  Term with_operands(Term term, const Terms& operands);

  /// Appends the operands of nested uses of `op`, from left to right.
  void flatten(Term term, ir::Op op, Terms& out) const;

 private:
  static constexpr Term kSmall = 1U << 31;
  static bool is_small(Term term) { return (term & kSmall) != 0; }

  Term intern(Node node, std::span<const Term> operands);
  size_t slot_of(const Node& node, std::span<const Term> operands) const;
  Term plain(ir::Op op, ir::Type type, std::initializer_list<Term> operands) {
    return intern({Plain, op, type}, operands);
  }
  Term add(Term a, Term b, int64_t factor);
  int64_t position_of(const ir::ExprNode& expr);

  std::vector<Node> nodes_;
  Terms operands_;
  /// Open addressing; `kUnknown` marks a free slot.
  Terms table_;
  ir::Exprs origins_;
  int64_t states_ = 0;
};

}  // namespace tir2cl::attention
