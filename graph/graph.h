#pragma once

#include <map>
#include <string>
#include <variant>
#include <vector>

#include "ir/stmt.h"

namespace tir2cl::attention {
struct Attention;
}

/// What a function computes, apart from how: no threads, no tiles, no local or shared memory, and no order of summing.
///
/// A tensor is an `ir::Memory`: a parameter, a constant table or a temporary. Every expression here is a scalar, and
/// reads tensors as `ir::load` describes. Besides a stage's own variables, an expression may use the function's
/// symbolic sizes, its scalar parameters, and the variables that the host has bound before the stage.
namespace tir2cl::graph {

/// A variable that counts from 0 to below `extent`, which has its type and depends on no axis and no memory.
struct Axis {
  ir::Var var;
  ir::Expr extent;
};

/// An associative and commutative operation on one or more values, such as a sum, or a maximum with its position.
struct Reducer {
  /// Given one partial result in `left` and another in `right`, `combined` is the new partial result.
  std::vector<ir::Var> left, right;
  ir::Exprs combined;
  /// Constants that leave any partial result as it is. Any other initial value belongs to the users of the result.
  ir::Exprs identities;
};

/// Combines `terms` over every point of `axes` at which `condition` holds, in any order.
struct Reduction {
  std::vector<Axis> axes;
  Reducer reducer;
  /// One for each of the reducer's values. Terms and the condition may use the results of earlier reductions.
  ir::Exprs terms;
  ir::Expr condition = ir::boolean(true);
  /// The variables that stand for the outcome.
  std::vector<ir::Var> results;
};

/// An element that a stage writes, at each point of its spatial axes at which `condition` holds.
struct Output {
  ir::Memory tensor;
  ir::Exprs indices;
  ir::Expr value;
  ir::Expr condition = ir::boolean(true);
};

/// At each point of the spatial `axes`, in any order, evaluates the reductions in turn and then writes the outputs.
///
/// No two points write one element, and no point reads an element that another point writes. All of a point's reads
/// see the tensors as they were before the stage. Only an output's value may read a tensor that the stage writes.
///
/// A softmax is one stage over rows and columns, with two reductions that do not depend on the column.
struct Stage {
  std::string name;
  ir::Location location;
  /// In the order of the first output's layout, so that the last axis is the one that steps through memory fastest.
  /// The channels of a texture that the stage writes are an axis of their own, and that axis is the last.
  std::vector<Axis> axes;
  std::vector<Reduction> reductions;
  std::vector<Output> outputs;
  /// As `ir::Kernel::layer`.
  std::string layer = {};
  /// Where the host picks among copies of a stage by their sizes: the sizes that this copy is to be scheduled for.
  std::map<std::string, int64_t> typical_sizes = {};
};

/// A statement of the host that stays as it is: a let, an assertion, an allocation, or launches that were not raised.
struct Opaque {
  ir::Stmt stmt;
  /// For launches, why they were not raised, as a clause that follows "since".
  std::string reason;
  /// Set for launches that were written for this attention, and so are no stages although their formula is known.
  std::shared_ptr<const attention::Attention> attention = {};
};

struct Branch;
using Node = std::variant<Stage, Opaque, Branch>;
using Nodes = std::vector<Node>;

/// A choice that the host makes.
struct Branch {
  ir::Expr condition;
  Nodes then_nodes, else_nodes;
  ir::Location location;
};

struct Graph {
  /// The name, parameters, sizes and location. Its body is empty.
  ir::Function signature;
  /// In the order in which they run.
  Nodes nodes;
};

}  // namespace tir2cl::graph
