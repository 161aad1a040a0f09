#pragma once

#include <memory>

#include "graph/graph.h"
#include "graph/symbolic/prover.h"

/// Scalar expressions whose index arithmetic is held as `Index`, and which may hold reductions.
namespace tir2cl::graph::symbolic {

struct FormulaNode;
using Formula = std::shared_ptr<const FormulaNode>;
using Formulas = std::vector<Formula>;

struct FormulaNode {
  enum Kind : uint8_t {
    /// `index`, as an int32 or an int64 that it fits.
    Number,
    /// Whether `index` is at least 0.
    Test,
    /// `op` applied to `args`. And and Or take any number of operands, so that with none they are true and false.
    /// A load from a buffer has one flat index, unless its indices depend on data.
    Operation,
    /// Combines `args[1...]` over the points of `counters` at which `args[0]` holds. It combines by `op`, or if there
    /// is a `reducer`, by that, and then gives the value at `component`.
    Reduce,
    /// A value that could not be established, for `reason`. It does no harm in a branch that is never taken.
    Unknown,
    /// `args[0]` if `proviso` holds, and otherwise Unknown. The proviso can be decided only once a kernel has ended.
    Provided,
  };
  Kind kind = Operation;
  ir::Op op = ir::Op::Const;
  ir::Type type;
  Formulas args;
  Index index;
  /// For an Operation, a node that has its constant, variable, memory or intrinsic, and its location. May be null.
  ir::Expr origin;
  Atoms counters;
  std::shared_ptr<const Reducer> reducer;
  size_t component = 0;
  const char* reason = nullptr;
  std::shared_ptr<std::function<bool()>> proviso;

  // `make` derives the rest.
  ir::SmallSet<Kind> kinds;
  /// It is made of tests alone, with And and Or.
  bool is_arithmetic_condition = false;
  uint32_t size = 1, depth = 1;
  uint64_t counter_mask = 0;
  size_t hash = 0;

  bool is(ir::Op wanted) const { return kind == Operation && op == wanted; }
};

/// Completes a node. Throws Refusal if it is too large.
Formula make(FormulaNode node);

/// The same up to the names of the counters that reductions bind.
bool equal(const Formula& a, const Formula& b);
/// Whether two nodes are the same apart from their operands, indices and counters.
bool is_alike(const FormulaNode& a, const FormulaNode& b);

Formula number(Index index, ir::Type type = ir::kInt32);
/// A constant, or a variable that is no index.
Formula leaf(const ir::Expr& expr);
Formula unknown(ir::Type type, const char* reason);

Formula truth(bool value);
inline bool is_true(const Formula& formula) { return formula->is(ir::Op::And) && formula->args.empty(); }
inline bool is_false(const Formula& formula) { return formula->is(ir::Op::Or) && formula->args.empty(); }
Formula is_nonnegative(const Index& index);
Formula is_zero(const Index& index);
/// `0 <= index < extent`.
Formula is_within(const Index& index, const Index& extent);
/// Whether loops over `counters` run at all.
Formula is_inhabited(const Atoms& counters);
Formula all_of(const Formulas& conditions);
Formula any_of(const Formulas& conditions);
Formula negate(const Formula& condition);
Formulas conjuncts(const Formula& condition);

/// `condition ? value : otherwise`, lazily.
Formula choose(const Formula& condition, const Formula& value, const Formula& otherwise);

/// An operation of the given type. Integer arithmetic becomes a Number or a Test where it is shown not to wrap.
Formula operation(ir::Op op, ir::Type type, Formulas args, const ir::Expr& origin = {}, const Prover& prover = {});

/// `formula` with other operands, folded as by the functions above.
Formula with_args(const Formula& formula, Formulas args, const Prover& prover = {});

template <class F>
Formula map_args(const Formula& formula, const F& function) {
  Formulas args;
  args.reserve(formula->args.size());
  for (const Formula& arg : formula->args) args.push_back(function(arg));
  return with_args(formula, std::move(args));
}

/// Calls `function` on `formula` and everything below it, parents first, and once for each shared node.
void visit(const Formula& formula, const std::function<void(const Formula&)>& function);

bool uses(const Formula& formula, Atom counter);
bool uses_any(const Formula& formula, const Atoms& counters);
Formula substitute(const Formula& formula, const Substitution& values);

/// The substitution of each of `to` for its partner in `from`, if their extents agree.
std::optional<Substitution> renaming(const Atoms& from, const Atoms& to);

/// The value that a reduction has over no points.
Formula identity_of(const FormulaNode& reduction);

}  // namespace tir2cl::graph::symbolic
