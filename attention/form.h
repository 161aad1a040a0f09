#pragma once

#include <functional>
#include <optional>

#include "graph/graph.h"

/// Attention apart from its schedule, the ways to find it, and its kernels. docs/attention.md is the overview.
namespace tir2cl::attention {

/// At each point of `batch`, for each `row`, with sums over every `key`:
///
///     product = the sum over `depth` of query * key_element
///     s       = visible ? score : hidden
///     total   = initial_total * base^initial_peak + sum(base^s)
///     output  : result = sum(base^s * value) / total, for each `column`
///     log_sum : result = log2(total), only if the base is 2
///
/// Every expression is a scalar, may use the batch axes and the host's variables, and may read any tensor that the
/// attention does not write. So page tables and rotary embeddings are inside the operands. The heads that share their
/// keys are rows of one batch point. Floats are `float32`, and integers are taken not to overflow.
struct Attention {
  ir::Location location;
  /// As `ir::Kernel::layer`.
  std::string layer;

  std::vector<graph::Axis> batch;
  /// These two extents may read memory, and may be negative, which means 0. The extent of `key` may use every batch
  /// axis. That of `row` reads memory only if the first batch axis counts ragged sequences, and uses no other axis.
  graph::Axis row, key;
  /// These two have constant extents.
  graph::Axis depth, column;

  /// Of `row` and `depth`; of `key` and `depth`; and of `key` and `column`.
  ir::Expr query, key_element, value;

  ir::Var product = ir::make_var("product", ir::kFloat32);
  /// Of `product`, `row` and `key`.
  ir::Expr score;
  /// Of `row` and `key`.
  ir::Expr visible = ir::boolean(true);
  /// TVM hides a key with a finite score. So a row that sees no key gives a mean of the values that it cannot see.
  double hidden = 0;
  double log2_base = 1;
  /// Finite.
  double initial_peak = 0;
  /// It uses only the batch axes.
  ir::Expr initial_total;

  ir::Var result = ir::make_var("result", ir::kFloat32);
  /// Of `result`, `row` and `column`.
  graph::Output output;
  /// Of `result` and `row`.
  std::optional<graph::Output> log_sum;

  bool is_ragged() const { return row.extent->reads_memory; }
  int64_t depths() const { return depth.extent->int_value; }
  int64_t columns() const { return column.extent->int_value; }
};

/// The attention with each whole expression replaced, but for the extents of the batch, which are the host's.
Attention map_exprs(Attention attention, const std::function<ir::Expr(const ir::Expr&)>& function);

/// Whether each expression uses only the variables that its comment allows, and none of `others`.
bool has_allowed_dependences(const Attention& attention, std::vector<ir::Var> others);

/// The formula, for people to read.
std::string to_string(const Attention& attention);

}  // namespace tir2cl::attention
