#pragma once

#include <string>

#include "codegen/target.h"
#include "ir/expr.h"

/// The operations of a sub-group, which is the work-items that execute as one. TIR has no words for them, so they are
/// calls that only `lower_all_reduce` makes, and that the interpreter never meets.
namespace tir2cl::codegen {

enum class SubGroupOp : uint8_t {
  /// Whether the driver's compiler has the three reductions, and whether it has Shuffle. Each stands only as the whole
  /// condition of an If, which prints as `#ifdef`.
  HasReductions,
  HasShuffle,
  /// A work-item's position in its sub-group, and the size of that. The position of the sub-group in the work-group,
  /// and how many there are. Each is a uint32.
  Lane,
  Size,
  Position,
  Count,
  /// Of a 32-bit scalar, over the sub-group.
  Add,
  Min,
  Max,
  /// The first operand as it is in the lane that the second names. Both are uint32.
  Shuffle,
};

/// The first six operations take one integer, which is not printed. It tells analyses what the result varies with.
ir::Expr sub_group_call(SubGroupOp op, ir::Exprs args);

/// The operation, if `expr` is one. Such a call must stay where it is, since all of a sub-group must reach it.
std::optional<SubGroupOp> as_sub_group_op(const ir::Expr& expr);

struct SubGroupSpelling {
  /// A function to call, or for the first six operations the whole text.
  std::string text;
  bool takes_operands = false;
  /// What must stand before the kernel, if anything.
  std::string definition;
};

SubGroupSpelling spell_sub_group_call(const ir::Expr& call, const Target& target);

}  // namespace tir2cl::codegen
