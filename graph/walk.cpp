#include "graph/walk.h"

#include "ir/build.h"
#include "ir/layer.h"

namespace tir2cl::graph {
namespace {

using ir::Expr;

template <class T>
void for_each_node(const Nodes& nodes, const std::function<void(const T&)>& function) {
  for (const Node& node : nodes) {
    if (const auto* wanted = std::get_if<T>(&node)) function(*wanted);
    if (const auto* branch = std::get_if<Branch>(&node)) {
      for_each_node(branch->then_nodes, function);
      for_each_node(branch->else_nodes, function);
    }
  }
}

ir::Block to_block(const Nodes& nodes, const std::function<ir::Block(const Stage&)>& lower_stage) {
  ir::Block block;
  for (const Node& node : nodes) {
    if (const auto* stage = std::get_if<Stage>(&node)) {
      for (const ir::Stmt& stmt : lower_stage(*stage)) block.push_back(with_layer(stmt, stage->layer));
    }
    if (const auto* opaque = std::get_if<Opaque>(&node)) block.push_back(opaque->stmt);
    if (const auto* branch = std::get_if<Branch>(&node)) {
      ir::If choice{branch->condition, to_block(branch->then_nodes, lower_stage)};
      choice.else_body = to_block(branch->else_nodes, lower_stage);
      block.push_back(ir::make_stmt(std::move(choice), branch->location));
    }
  }
  return block;
}

/// `AnyStage` is a Stage or a const one, and `function` gets references to its fields.
template <class AnyStage, class F>
void for_each_field(AnyStage& stage, const F& function) {
  for (auto& axis : stage.axes) function(axis.extent);
  for (auto& reduction : stage.reductions) {
    for (auto& axis : reduction.axes) function(axis.extent);
    function(reduction.condition);
    for (auto& term : reduction.terms) function(term);
  }
  for (auto& output : stage.outputs) {
    function(output.condition);
    for (auto& index : output.indices) function(index);
    function(output.value);
  }
}

}  // namespace

void for_each_stage(const Nodes& nodes, const std::function<void(const Stage&)>& function) {
  for_each_node(nodes, function);
}

void for_each_leaf(Nodes& nodes, const std::function<void(Node&)>& function) {
  for (Node& node : nodes) {
    if (auto* branch = std::get_if<Branch>(&node)) {
      for_each_leaf(branch->then_nodes, function);
      for_each_leaf(branch->else_nodes, function);
    } else {
      function(node);
    }
  }
}

void for_each_opaque(const Nodes& nodes, const std::function<void(const Opaque&)>& function) {
  for_each_node(nodes, function);
}

ir::Function to_function(const Graph& graph, const std::function<ir::Block(const Stage&)>& lower_stage) {
  ir::Function function = graph.signature;
  function.body = to_block(graph.nodes, lower_stage);
  return function;
}

void for_each_expr(const Stage& stage, const std::function<void(const Expr&)>& function) {
  for_each_field(stage, function);
}

Stage map_exprs(Stage stage, const ir::ExprMap& function) {
  for_each_field(stage, [&](Expr& expr) { expr = function(expr); });
  return stage;
}

void for_each_access(const Stage& stage,
                     const std::function<void(const ir::Memory&, const ir::Exprs&, ir::Type)>& function) {
  for_each_expr(stage, [&](const Expr& expr) {
    ir::visit(expr, [&](const Expr& part) {
      if (part->memory) function(part->memory, part->args, part->type);
    });
  });
  for (const Output& output : stage.outputs) function(output.tensor, output.indices, output.value->type);
}

size_t count_divisions(const Stage& stage) {
  std::unordered_set<Expr, ir::ExprHash, ir::ExprEqual> divisions;
  for_each_access(stage, [&](const ir::Memory&, const ir::Exprs& indices, ir::Type) {
    for (const Expr& index : indices) {
      ir::visit(index, [&](const Expr& part) {
        if (part->op >= ir::Op::Div && part->op <= ir::Op::FloorMod) divisions.insert(part);
      });
    }
  });
  return divisions.size();
}

Expr point_count(const std::vector<Axis>& axes) {
  Expr count = ir::int32(1);
  for (const Axis& axis : axes) count = count * axis.extent;
  return count;
}

Expr position_in(const std::vector<Axis>& axes) {
  Expr position = ir::int32(0);
  for (const Axis& axis : axes) position = position * axis.extent + ir::ref(axis.var);
  return position;
}

Expr flat_index(const ir::Memory& buffer, const ir::Exprs& indices) {
  Expr index = indices[0];
  for (size_t i = 1; i < indices.size(); ++i) index = index * buffer->shape[i] + indices[i];
  return index;
}

bool binds(const Stage& stage, const ir::Var& var) {
  return std::ranges::count(stage.axes, var, &Axis::var) > 0 ||
         std::ranges::any_of(stage.reductions, [&](const Reduction& reduction) {
           return std::ranges::count(reduction.axes, var, &Axis::var) + std::ranges::count(reduction.results, var) > 0;
         });
}

std::vector<ir::Var> free_variables(const Stage& stage) {
  std::vector<ir::Var> found;
  for_each_expr(stage, [&](const Expr& expr) {
    ir::visit(expr, [&](const Expr& part) {
      if (part->var && !binds(stage, part->var)) found.push_back(part->var);
    });
  });
  return found;
}

Stage with_new_variables(Stage stage) {
  ir::Bindings renamed;
  const auto renew = [&](ir::Var& var) {
    Expr& replacement = renamed[var];
    replacement = ir::ref(var = ir::make_var(var->name, var->type));
  };
  for (Axis& axis : stage.axes) renew(axis.var);
  for (Reduction& reduction : stage.reductions) {
    for (Axis& axis : reduction.axes) renew(axis.var);
    for (ir::Var& result : reduction.results) renew(result);
  }
  return map_exprs(std::move(stage), [&](const Expr& expr) { return ir::substitute(expr, renamed); });
}

ir::Footprint footprint(const Stage& stage) {
  ir::Footprint used;
  const auto note = [&](const ir::Memory& tensor, std::unordered_set<ir::Memory>& kind) {
    if (!used.read.contains(tensor) && !used.written.contains(tensor)) used.all.push_back(tensor);
    kind.insert(tensor);
  };
  for_each_expr(stage, [&](const Expr& expr) {
    ir::visit(expr, [&](const Expr& part) {
      if (part->memory) note(part->memory, used.read);
    });
  });
  for (const Output& output : stage.outputs) note(output.tensor, used.written);
  return used;
}

bool is_product(const Reduction& reduction, const Stage& stage) {
  const Expr& term = reduction.terms[0]->op == ir::Op::Cast ? reduction.terms[0]->args[0] : reduction.terms[0];
  if (operator_of(reduction.reducer) != ir::Op::Add || term->op != ir::Op::Mul) return false;
  const ir::Exprs& factors = term->args;
  const auto differs = [&](const Axis& axis) {
    return ir::uses(factors[0], axis.var) != ir::uses(factors[1], axis.var);
  };
  return factors[0]->reads_memory && factors[1]->reads_memory && std::ranges::any_of(stage.axes, differs);
}

Reducer reducer_of(ir::Op op, ir::Type type) {
  const ir::Var left = ir::make_var("a", type);
  const ir::Var right = ir::make_var("b", type);
  return {{left}, {right}, {ir::make(op, {ir::ref(left), ir::ref(right)})}, {ir::identity_of(op, type)}};
}

std::optional<ir::Op> operator_of(const Reducer& reducer) {
  if (reducer.combined.size() != 1) return std::nullopt;
  const Expr& step = reducer.combined[0];
  const bool is_plain =
      step->args.size() == 2 && step->args[0]->var == reducer.left[0] && step->args[1]->var == reducer.right[0];
  return is_plain ? std::optional(step->op) : std::nullopt;
}

bool has_separate_sums(const Reducer& reducer) {
  for (size_t i = 0; i < reducer.combined.size(); ++i) {
    if (operator_of({{reducer.left[i]}, {reducer.right[i]}, {reducer.combined[i]}, {}}) != ir::Op::Add) return false;
  }
  return true;
}

ir::Exprs combine(const Reducer& reducer, const ir::Exprs& left, const ir::Exprs& right) {
  ir::Bindings operands;
  for (size_t i = 0; i < left.size(); ++i) {
    operands[reducer.left[i]] = left[i];
    operands[reducer.right[i]] = right[i];
  }
  ir::Exprs combined;
  for (const Expr& step : reducer.combined) combined.push_back(ir::substitute(step, operands));
  return combined;
}

bool writes_whole_texels(const Stage& stage, const Output& output) {
  if (output.tensor->scope != ir::Scope::Texture || stage.axes.empty()) return false;
  const Axis& channel = stage.axes.back();
  const auto uses_channel = [&](const Expr& expr) { return ir::uses(expr, channel.var); };
  return output.indices[3]->var == channel.var && ir::is_constant(channel.extent, output.tensor->image.lanes) &&
         !uses_channel(output.condition) &&
         std::none_of(output.indices.begin(), output.indices.end() - 1, uses_channel);
}

}  // namespace tir2cl::graph
