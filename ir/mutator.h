#pragma once

#include "ir/analysis/simplify.h"

namespace tir2cl::ir {

/// Rebuilds a function while keeping `facts` true of the place being visited: the ranges of sizes, threads and
/// loops, the values of integer lets, and the enclosing conditions. A pass overrides what it changes.
class Mutator {
 public:
  virtual ~Mutator() = default;

  Function mutate(Function function);

 protected:
  /// Maps the operands. Those that are evaluated under a condition are visited with it assumed.
  virtual Expr mutate(const Expr& expr);

  /// Appends what replaces `stmt`: by default the statement with its parts mapped.
  virtual void mutate(const Stmt& stmt, Block& out);

  Block mutate(const Block& block);

  /// Runs `work` with `condition` taken to be `truth`.
  template <class F>
  auto assuming(const Expr& condition, bool truth, F&& work) {
    const Facts::Scope scope(facts);
    const Expr simple = facts.simplify(condition);
    if (!simple->type.is_vector()) facts.assume(simple, truth);
    guards.push_back(truth ? simple : make(Op::Not, {simple}));
    auto result = work();
    guards.pop_back();
    return result;
  }

  /// Declares a loop's or an axis's variable, and replaces it if it has only one value.
  void count(const Var& var, const Expr& min, const Expr& extent);

  /// Sets `kernel`, for a pass that visits a kernel's parts itself.
  void enter(const Kernel& launch);

  /// Records the value of a let, if it is integer arithmetic, or else its range. Says whether it was the value.
  bool learn(const Var& var, const Expr& value);

  Simplifier facts;
  /// The enclosing conditions, simplified.
  Exprs guards;
  /// The kernel being visited, as it was before this pass, or null.
  const Kernel* kernel = nullptr;
};

/// A Mutator that leaves expressions as they are.
class StatementMutator : public Mutator {
 public:
  using Mutator::mutate;

 protected:
  Expr mutate(const Expr& expr) final { return expr; }
};

/// Declares the function's symbolic sizes, and the scalar parameters that stand for extents, as never negative.
void declare_sizes(const Function& function, Facts& facts);

}  // namespace tir2cl::ir
