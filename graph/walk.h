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

/// The tensors that the stage reads and writes.
ir::Footprint footprint(const Stage& stage);

/// The reducer of one value by `op`, which must have an `ir::identity_of`.
Reducer reducer_of(ir::Op op, ir::Type type);

/// The reverse: the operator of a reducer that applies just that to one value.
std::optional<ir::Op> operator_of(const Reducer& reducer);

/// One step of a reducer: the partial result that `left` and `right` combine into.
ir::Exprs combine(const Reducer& reducer, const ir::Exprs& left, const ir::Exprs& right);

/// Whether the output is a texture, and the stage's last axis runs over just the channels of each of its texels.
bool writes_whole_texels(const Stage& stage, const Output& output);

}  // namespace tir2cl::graph
