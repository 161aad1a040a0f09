// Lays constant weights out once, in the order in which a reduction steps through them. Neighbouring outputs then find
// their weights side by side, and can read them as vectors or as texels.
//
// Before:
//   stage C(m: 8, n: 32):
//     total = sum(k: 16) of A[m, k] * W[n, k]
// After:
//   stage W_packed(m: 16, n: 32):
//     W_packed[m, n] = W[n, m]
//   stage C(m: 8, n: 32):
//     total = sum(k: 16) of A[m, k] * W_packed[k, n]
//
// Arithmetic on the weights, such as a cast, moves into the first stage too, unless its result would take much more
// memory.

#include "graph/rewrite/pack_constants.h"

#include "graph/walk.h"
#include "ir/build.h"

namespace tir2cl::graph {
namespace {

using ir::Expr;

/// Padding may make a matrix larger than what it is made from. Decoding quantised numbers would at least double it.
constexpr double kMostGrowth = 1.8;

std::vector<Axis> axes_used(std::vector<Axis> axes, const Expr& expr) {
  std::erase_if(axes, [&](const Axis& axis) { return !ir::uses(expr, axis.var); });
  return axes;
}

/// The number of points, or 0 unless every extent is a constant.
double fixed_points(const std::vector<Axis>& axes) {
  double points = 1;
  for (const Axis& axis : axes) points *= static_cast<double>(ir::as_int(axis.extent).value_or(0));
  return points;
}

/// Whether a stage in normal form copies a buffer into another in the same order.
bool is_mere_copy(const Stage& stage) {
  const Output& output = stage.outputs[0];
  return stage.axes.size() == 1 && output.tensor->scope == ir::Scope::Global && output.value->op == ir::Op::Load &&
         output.value->memory->scope == ir::Scope::Global && ir::equal(output.indices, output.value->args);
}

class Packer {
 public:
  Packer(const Stage& stage, const Dataflow& flow, const ir::Memory& also_constant)
      : stage_(stage), flow_(flow), also_constant_(also_constant) {}

  /// Gives the stage that reads the matrices.
  Stage run() {
    Stage result = stage_;
    for (Reduction& reduction : result.reductions) {
      packed_.clear();
      for (Expr& term : reduction.terms) term = pack(term, reduction);
    }
    return result;
  }

  const std::vector<Stage>& set_up() const { return set_up_; }

 private:
  Expr pack(const Expr& expr, const Reduction& reduction) {
    if (!expr->reads_memory) return expr;
    if (const auto found = packed_.find(expr); found != packed_.end()) return found->second;
    const std::vector<Axis> rows = axes_used(reduction.axes, expr);
    const std::vector<Axis> columns = axes_used(stage_.axes, expr);
    std::vector<Axis> axes = rows;
    axes.insert(axes.end(), columns.begin(), columns.end());
    const ir::Memory source = rows.empty() || columns.empty() ? nullptr : source_of(expr, axes);
    if (!source)
      return expr->op == ir::Op::Load ? expr
                                      : ir::map_args(expr, [&](const Expr& arg) { return pack(arg, reduction); });
    const ir::Memory matrix = make_temporary(source->name + "_packed", expr->type,
                                             {point_count(rows), point_count(columns)}, stage_.location);
    const ir::Exprs element{position_in(rows), position_in(columns)};
    set_up_.push_back(
        with_new_variables({matrix->name, stage_.location, axes, {}, {{matrix, element, expr}}, stage_.layer}));
    return packed_[expr] = ir::load(matrix, element, expr->type);
  }

  /// A tensor that `expr` reads, if the expression is constant, safe to evaluate at every point of `axes`, and not
  /// much larger as a matrix than what it reads. Otherwise null.
  ir::Memory source_of(const Expr& expr, const std::vector<Axis>& axes) const {
    std::vector<ir::Memory> sources;
    const auto is_unfit = [&](const Expr& part) {
      if (part->var) return std::ranges::count(axes, part->var, &Axis::var) == 0;
      if (!part->memory) return ir::may_fault(part);
      if (part->memory->scope == ir::Scope::Constant) return false;
      if (std::ranges::count(sources, part->memory) == 0) sources.push_back(part->memory);
      return part->memory != also_constant_ && !flow_.is_constant(part->memory);
    };
    if (expr->type.is_bool() || ir::contains(expr, is_unfit) || sources.empty()) return nullptr;
    double bytes = 0;
    for (const ir::Memory& source : sources)
      bytes += static_cast<double>(ir::as_int(ir::element_count(source)).value_or(0)) * source->type.bytes();
    const double points = fixed_points(axes);
    return points > 0 && points <= INT32_MAX && points * expr->type.bytes() < kMostGrowth * bytes ? sources[0]
                                                                                                  : nullptr;
  }

  const Stage& stage_;
  const Dataflow& flow_;
  const ir::Memory& also_constant_;
  std::vector<Stage> set_up_;
  /// The parts of the reduction in hand.
  std::unordered_map<Expr, Expr, ir::ExprHash, ir::ExprEqual> packed_;
};

}  // namespace

std::optional<Nodes> pack_constants(const Stage& stage, Layout layout, const std::array<int64_t, 3>& max_image,
                                    const Dataflow& flow, const ir::Memory& also_constant) {
  if (layout == Layout::Given) return std::nullopt;
  Packer packer(stage, flow, also_constant);
  std::vector<Stage> stages{packer.run()};
  if (packer.set_up().empty()) return std::nullopt;
  stages.insert(stages.begin(), packer.set_up().begin(), packer.set_up().end());
  Nodes nodes;
  Placements placements;
  for (const Stage& set_up : packer.set_up()) {
    const ir::Memory& matrix = set_up.outputs[0].tensor;
    const std::optional<Placement> placement = lay_out(matrix, 1, layout, max_image);
    if (!placement && layout != Layout::ChannelsLast) return std::nullopt;
    if (placement) placements.emplace(matrix, *placement);
    nodes.push_back(allocation_of(placement ? placement->tensor : matrix));
  }
  size_t copies = 0;
  for (const Stage& each : stages) {
    const std::optional<Nodes> moved = relocate(each, placements, flow);
    if (!moved) return std::nullopt;
    for_each_stage(*moved, [&](const Stage& part) { copies += is_mere_copy(part) ? 1 : 0; });
    nodes.insert(nodes.end(), moved->begin(), moved->end());
  }
  return copies < packer.set_up().size() ? std::optional(std::move(nodes)) : std::nullopt;
}

}  // namespace tir2cl::graph
