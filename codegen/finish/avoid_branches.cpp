// Evaluates both sides of an `and` or an `or` whose second side only compares registers. C's `&&` and `||` would
// branch, which costs more than the comparison. A second side that reads a buffer stays lazy, since the first may guard
// it.
//
// Before:
//   B[t] = T.Select(t > 3 and own[0] > T.float32(0.0), own[0], T.Select(t > 0 and A[t - 1] > ...))
// After:
//   B[t] = T.Select(T.bitwise_and(t > 3, own[0] > T.float32(0.0)), own[0], T.Select(t > 0 and A[t - 1] > ...))

#include "codegen/finish/passes.h"
#include "ir/walk.h"

namespace tir2cl::codegen {
namespace {

using namespace ir;

/// A private array's element at a constant index is a register.
bool needs_its_guard(const Expr& part) {
  const bool is_register = part->op == Op::Load && part->memory->scope == Scope::Local && as_int(part->args[0]);
  return may_fault(part) && !is_register;
}

Expr eager(const Expr& expr) {
  if (!expr->reads_memory || !expr->contents.traits.contains(Contents::AndOr)) return expr;
  Expr result = map_args(expr, eager);
  if ((expr->op != Op::And && expr->op != Op::Or) || contains(expr->args[1], needs_its_guard)) return result;
  return make(expr->op == Op::And ? Op::BitAnd : Op::BitOr, result->args, expr->location);
}

}  // namespace

Function avoid_branches(Function function) {
  if (holds(function.body, Contents::AndOr)) function.body = map_exprs(function.body, eager);
  return function;
}

}  // namespace tir2cl::codegen
