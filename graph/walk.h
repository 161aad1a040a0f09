#pragma once

#include <functional>
#include <optional>

#include "graph/graph.h"
#include "ir/walk.h"

namespace tir2cl::graph {

/// Calls `function` on every stage in order, those in branches included.
void for_each_stage(const Nodes& nodes, const std::function<void(const Stage&)>& function);

/// The same for the statements that stay as they are.
void for_each_opaque(const Nodes& nodes, const std::function<void(const Opaque&)>& function);

/// Lets `function` change or replace every stage and every opaque statement, in the same order.
void for_each_leaf(Nodes& nodes, const std::function<void(Node&)>& function);

/// The function in which each stage is replaced by what `lower_stage` makes of it. Stages are visited in order.
ir::Function to_function(const Graph& graph, const std::function<ir::Block(const Stage&)>& lower_stage);

/// Calls `function` on each whole expression: extents, terms, conditions, indices and values. A reducer's own
/// expressions, which use nothing from outside, are left out.
void for_each_expr(const Stage& stage, const std::function<void(const ir::Expr&)>& function);

/// The stage with each of those expressions replaced.
Stage map_exprs(Stage stage, const ir::ExprMap& function);

/// Calls `function` on each read and each write of a tensor, with its indices and the type of its element.
void for_each_access(const Stage& stage,
                     const std::function<void(const ir::Memory&, const ir::Exprs&, ir::Type)>& function);

/// The integer divisions and remainders in the indices of the stage's accesses.
size_t count_divisions(const Stage& stage);

/// The number of points that the axes have, and the row-major position of the current point among those.
ir::Expr point_count(const std::vector<Axis>& axes);
ir::Expr position_in(const std::vector<Axis>& axes);

/// The row-major position of the element that the indices of a buffer name.
ir::Expr flat_index(const ir::Memory& buffer, const ir::Exprs& indices);

/// Whether the variable is one of the stage's axes, or the result of one of its reductions.
bool binds(const Stage& stage, const ir::Var& var);

/// Each use of a symbolic size, a scalar parameter or a variable of the host, in order.
std::vector<ir::Var> free_variables(const Stage& stage);

/// The same stage with variables of its own.
Stage with_new_variables(Stage stage);

/// The tensors that the stage reads and writes.
ir::Footprint footprint(const Stage& stage);

/// Whether the reduction sums products of two factors that differ in their spatial axes, as a matrix product or a
/// convolution does. A sum of squares does not.
bool is_product(const Reduction& reduction, const Stage& stage);

/// The reducer of one value by `op`, which must have an `ir::identity_of`.
Reducer reducer_of(ir::Op op, ir::Type type);

/// The reverse: the operator of a reducer that applies just that to one value.
std::optional<ir::Op> operator_of(const Reducer& reducer);

/// Whether each of the reducer's values is a sum on which no other value depends.
bool has_separate_sums(const Reducer& reducer);

/// One step of a reducer: the partial result that `left` and `right` combine into.
ir::Exprs combine(const Reducer& reducer, const ir::Exprs& left, const ir::Exprs& right);

/// Whether the output is a texture, and the stage's last axis runs over just the channels of each of its texels.
bool writes_whole_texels(const Stage& stage, const Output& output);

}  // namespace tir2cl::graph
