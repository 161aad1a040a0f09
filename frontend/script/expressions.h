#pragma once

#include "frontend/script/context.h"

/// From Python expressions to values. All of these throw ProgramError.
namespace tir2cl::frontend {

Value evaluate(Context& context, const Node& node);
Values evaluate_all(Context& context, Nodes nodes);

/// For an operand that is not always evaluated, and so must have no effect.
Value evaluate_lazily(Context& context, const Node& node);

/// `a if condition else b`. Only a scalar condition guards its operands.
Expr evaluate_choice(Context& context, Op op, const Node& condition, const Node& a, const Node& b, Location location);

/// Python's `left op right`.
Value evaluate_operator(const Context& context, Symbol op, const Value& left, const Value& right, Location location);

Expr evaluate_expr(Context& context, const Node& node);
Expr evaluate_integer(Context& context, const Node& node);
int64_t evaluate_constant(Context& context, const Node& node);
std::string evaluate_string(Context& context, const Node& node);
/// From `"float32"` or `T.float32`.
Type evaluate_type(Context& context, const Node& node);
/// A buffer or a pointer.
View evaluate_buffer(Context& context, const Node& node);

/// For `T.axis.spatial` this is `axis.spatial`. Empty if the node is not a name of the dialect.
std::string dialect_name(const Context& context, const Node& node);

}  // namespace tir2cl::frontend
