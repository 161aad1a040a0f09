#pragma once

#include <algorithm>
#include <functional>
#include <unordered_map>
#include <unordered_set>

#include "ir/stmt.h"

namespace tir2cl::ir {

using ExprMap = std::function<Expr(const Expr&)>;
using BlockMap = std::function<Block(const Block&)>;

/// Calls `function` on `expr` and everything below it, parents first.
template <class F>
void visit(const Expr& expr, F&& function) {
  function(expr);
  for (const Expr& arg : expr->args) visit(arg, function);
}

/// Whether `predicate` holds for `expr` or anything below it.
template <class F>
bool contains(const Expr& expr, F&& predicate) {
  if (predicate(expr)) return true;
  for (const Expr& arg : expr->args) {
    if (contains(arg, predicate)) return true;
  }
  return false;
}

inline bool uses(const Expr& expr, const Var& var) {
  return contains(expr, [&](const Expr& part) { return part->var == var; });
}

/// Whether this node alone could go wrong where a guard is false: it touches memory, or divides by a variable.
bool may_fault(const Expr& expr);
inline bool is_safe_anywhere(const Expr& expr) { return !contains(expr, may_fault); }

/// Applies `function` to each operand. Gives `expr` itself if none changed.
template <class F>
Expr map_args(const Expr& expr, F&& function) {
  for (size_t i = 0; i < expr->args.size(); ++i) {
    Expr mapped = function(expr->args[i]);
    if (mapped == expr->args[i]) continue;
    Exprs args = expr->args;
    args[i] = std::move(mapped);
    while (++i < args.size()) args[i] = function(args[i]);
    return with_args(expr, std::move(args));
  }
  return expr;
}

/// Applies `function` to every node, operands first.
template <class F>
Expr rewrite(const Expr& expr, F&& function) {
  return function(map_args(expr, [&](const Expr& arg) { return rewrite(arg, function); }));
}

/// Calls `function` on the statement's own expressions, not on those of statements inside it.
void for_each_expr(const Stmt& stmt, const std::function<void(const Expr&)>& function);

/// Calls `function` on the blocks directly inside the statement.
void for_each_block(const Stmt& stmt, const std::function<void(const Block&)>& function);

/// Calls `function` on every statement at any depth, parents first.
void visit(const Block& block, const std::function<void(const Stmt&)>& function);

/// Calls `function` on every expression node of every statement at any depth.
void visit_exprs(const Block& block, const std::function<void(const Expr&)>& function);

/// Whether a statement of form `T` stands anywhere in the block.
template <class T>
bool holds(const Block& block) {
  return std::ranges::any_of(block,
                             [form = StmtNode::form_of<T>()](const Stmt& stmt) { return stmt->forms.contains(form); });
}

bool holds(const Block& block, Contents::Trait trait);

/// Whether the block reads or writes any memory of that scope.
bool touches(const Block& block, Scope scope);

/// Maps the statement's own expressions and then its blocks; either map may be null. Gives `stmt` if nothing changed.
Stmt map_parts(const Stmt& stmt, const ExprMap& on_expr, const BlockMap& on_block);

/// `store` in the place of `stmt`, which is a Store too; `stmt` itself if they are the same.
Stmt with_store(const Stmt& stmt, Store store);

/// Applies `function` to each whole expression of every statement at any depth.
Block map_exprs(const Block& block, const ExprMap& function);

/// Rebuilds a block, inner statements first. `function` appends to its second argument what replaces its first.
Block rewrite(const Block& block, const std::function<void(const Stmt&, Block&)>& function);

/// Replaces each Kernel by what `function` makes of it.
Function map_kernels(Function function, const std::function<Kernel(Kernel, Location)>& map);

using Bindings = std::unordered_map<Var, Expr>;
Expr substitute(const Expr& expr, const Bindings& bindings);
Block substitute(const Block& block, const Bindings& bindings);

/// A read or a write of memory.
struct Access {
  const Memory& memory;
  const Exprs& indices;
  Type type;
  bool is_write = false;
  Location location;
};

/// Calls `function` on the statement's own accesses, reads first. An Atomic counts as both.
void for_each_access(const Stmt& stmt, const std::function<void(const Access&)>& function);

/// The same for every statement at any depth.
void visit_accesses(const Block& block, const std::function<void(const Access&)>& function);

/// Lets `function` change the memory and the indices of every access, given the type that is read or written.
Block map_accesses(const Block& block, const std::function<void(Memory&, Exprs&, Type)>& function);

/// Replaces memories by others of the same layout, in allocations too.
Block replace_memories(const Block& block, const std::unordered_map<Memory, Memory>& replacements);

/// Whether any expression in the block uses the variable.
bool uses(const Block& block, const Var& var);

/// The memories that the block reads or writes.
struct Footprint {
  /// In order of first access.
  std::vector<Memory> all;
  std::unordered_set<Memory> read, written;
};
Footprint footprint(const Block& block);
/// As `footprint(block).written`, but quicker.
std::unordered_set<Memory> written_memories(const Block& block);

/// Whether this is integer or boolean arithmetic, and small enough to repeat. Without that bound, inlining a chain of
/// lets could double its size at each step.
inline bool is_small_arithmetic(const Expr& value) {
  return !value->type.is_float() && !value->reads_memory && value->size <= 1000;
}

/// Substitutes and removes the lets for whose value `wanted` holds, which must read no memory.
Block inline_lets(const Block& block, const std::function<bool(const Expr&)>& wanted);

}  // namespace tir2cl::ir
