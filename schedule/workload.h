#pragma once

#include <algorithm>
#include <optional>

#include "graph/graph.h"
#include "schedule/action.h"
#include "schedule/sizes.h"

namespace tir2cl::schedule {

/// A bit for each position in `Workload::axes`.
using AxisSet = uint32_t;
inline constexpr size_t kMaxAxes = 32;
/// The tail of a longer axis could overflow 32 bits.
inline constexpr int64_t kLongestAxis = INT32_MAX / 2;
inline constexpr AxisSet only(size_t axis) { return AxisSet{1} << axis; }

struct Axis {
  ir::Var var;
  ir::Expr symbolic_extent;
  /// Differs from the names of the stage's other axes.
  std::string name;
  /// The position of the axis's reduction, or for a spatial axis that of the last phase.
  size_t phase = 0;
  bool is_spatial = false;
  /// A spatial axis on which no reduction depends, in a stage that has reductions.
  bool is_broadcast = false;
  /// At the assumed sizes.
  int64_t extent = 1;
  bool is_constant = true;
  /// The extent is a multiple of this number at every size.
  int64_t divisor = 1;
};

/// One read or write of a tensor.
struct Access {
  ir::Memory tensor;
  /// How many elements a step along each axis moves the access, on average. It is 1/8 for an index `k // 8`.
  std::vector<double> strides;
  /// For a texture, the same in its two directions: elements along a row, and rows.
  std::vector<double> column_strides, row_strides;
  /// Of the whole tensor.
  double bytes = 0;
};

/// Two axes that an operand uses only as `spatial * stride + reduction`, as an image does in a convolution.
struct Window {
  size_t spatial = 0;
  size_t reduction = 0;
  int64_t stride = 1;
};

/// A part of a formula that several points may have in common, such as one factor of a product.
struct Operand {
  /// There are several if the phase has several sums, and each takes something else from the same tensors along the
  /// same axes. Such values may share their reads, so a schedule caches or prefetches them together.
  ir::Exprs values;
  AxisSet axes = 0;
  /// The first is the one that moves most bytes.
  std::vector<Access> reads = {};
  /// Arithmetic instructions for one of each of the values.
  double operations = 0;
  /// The axes on which the conditions around its reads depend.
  AxisSet guarded_by = 0;
  bool can_be_cached = false;
  /// It is an entry of a table of constants, at a place that no data decides.
  bool is_table = false;
  /// The phase sums a product, and the operand is one of its factors and occurs nowhere else in it.
  bool is_factor = false;
  /// No axis is in two of these.
  std::vector<Window> windows = {};

  ir::Type type() const { return values[0]->type; }
  bool has_value(const ir::Expr& expr) const {
    return std::ranges::any_of(values, [&](const ir::Expr& value) { return ir::equal(value, expr); });
  }
  /// Whether the operand is a float that is decoded from integers.
  bool is_packed() const { return type().is_float() && reads[0].tensor->type.is_integer(); }
};

/// One reduction of a stage, or the writing of its outputs.
struct Phase {
  std::vector<Operand> operands;
  /// Arithmetic instructions for one term or one output, besides those of the operands.
  double operations = 0;
  /// The type that the phase computes in.
  ir::Type type;
  /// The phase divides or calls a function. No GPU does those on pairs of halves.
  bool has_slow_operation = false;
  /// The values that a reduction keeps for each output.
  size_t values = 0;
  /// Each of the values sums a product of operands, so a term whose operands are all zero changes nothing.
  bool sums_products = false;
  /// The phase applies one operator to all of its terms, so that the lanes of a vector can share them.
  bool is_plain_reduction = false;
};

/// A stage as a scheduler sees it, at assumed sizes.
struct Workload {
  graph::Stage stage;
  /// The spatial axes, and then those of each reduction.
  std::vector<Axis> axes;
  /// The reductions in order, and last the outputs.
  std::vector<Phase> phases;
  std::vector<Access> writes;
  /// The axis over the channels of the textures that the stage writes. A schedule must vectorise all of it.
  std::optional<size_t> channel_axis;

  size_t reductions() const { return phases.size() - 1; }
};

/// The operands of nested multiplications, down to those that are in `phase.operands`.
ir::Exprs factors_of(const ir::Expr& term, const Phase& phase);

/// Gives nothing for a stage with too many axes or too long a one, or one that writes only some channels of a texel.
std::optional<Workload> analyse(const graph::Stage& stage, const Sizes& sizes);

/// A schedule with the names of its axes and operands, as in `vectorize c 4; bind x 32; cache weights 2`.
std::string describe(const Workload& workload, const Schedule& schedule);

}  // namespace tir2cl::schedule
