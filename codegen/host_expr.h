#pragma once

#include <functional>
#include <optional>

#include "ir/stmt.h"
#include "runtime/plan/size_expr.h"

namespace tir2cl::codegen {

/// An expression as a plan holds it, or nothing if it is more than the integer arithmetic that a host does.
std::optional<runtime::SizeExpr> to_size_expr(const ir::Expr& expr,
                                              const std::function<std::string(const ir::Var&)>& name_of);

/// Takes `ceil(log2(float64(n)))`, by which TVM counts the passes of a sort or a scan, out of the kernels.
ir::Function count_passes_on_host(ir::Function function, bool may_add_arguments);

/// Moves into its users each let outside the kernels that a plan cannot hold, such as one of floats.
ir::Function inline_host_values(ir::Function function);

}  // namespace tir2cl::codegen
