// Copies a product with a symbolic number of rows, so that each copy can be scheduled for one range of that number. A
// product of one row is limited by reading its weights, and a product of 500 rows by its arithmetic, so no one kernel
// suits both. The host picks a copy in each call. Every copy but the first is right for any number of rows.
//
// Before:
//   stage c(m: rows, n: 256):
//     total = sum(k: 256) of a[m, k] * W[k, n]
// After:
//   if rows == 1:
//     stage c(n: 256):
//       total = sum(k: 256) of a[0, k] * W[k, n]
//       ...
//   else:
//     if rows <= 8:
//       stage c(m: rows, n: 256):
//         ...
//     else:
//       if rows <= 64:
//         ...

#include "schedule/specialise.h"

#include "graph/rewrite/pad_groups.h"
#include "graph/walk.h"
#include "ir/analysis/simplify.h"
#include "ir/build.h"
#include "schedule/accuracy.h"
#include "schedule/workload.h"

namespace tir2cl::schedule {
namespace {

using namespace ir;

struct Range {
  int64_t typical;
  int64_t most;
};

constexpr std::array<Range, 4> kRanges{{{1, 1}, {4, 8}, {32, 64}, {kTypicalSizes.back(), INT64_MAX}}};
/// With fewer weights, the launch takes longer than the work, and more kernels would only add to the time of the build.
constexpr double kFewestWeights = 1 << 16;

/// The position of the symbolic axis along which the stage uses its largest operand again, if that operand is large.
std::optional<size_t> row_axis(const graph::Stage& stage, const Sizes& sizes) {
  const auto is_fixed = [](const graph::Axis& axis) { return as_int(axis.extent).has_value(); };
  if (stage.reductions.empty() || std::ranges::all_of(stage.axes, is_fixed)) return std::nullopt;
  const std::optional<Workload> workload = analyse(stage, sizes);
  if (!workload || !workload->phases[0].sums_products) return std::nullopt;
  std::optional<size_t> best;
  double most = kFewestWeights;
  for (size_t row = 0; row < stage.axes.size(); ++row) {
    for (const Operand& operand : workload->phases[0].operands) {
      double weights = 1;
      for (size_t axis = 0; axis < workload->axes.size(); ++axis)
        weights *= (operand.axes & only(axis)) != 0 ? static_cast<double>(workload->axes[axis].extent) : 1;
      if (!is_fixed(stage.axes[row]) && (operand.axes & only(row)) == 0 && weights >= most)
        std::tie(best, most) = std::pair(row, weights);
    }
  }
  return best;
}

class Brancher {
 public:
  Brancher(const Function& signature, const Sizes& sizes) : signature_(signature), sizes_(sizes) {}

  void run(graph::Nodes& nodes) {
    for (graph::Node& node : nodes) {
      if (auto* branch = std::get_if<graph::Branch>(&node)) {
        for (const bool side : {true, false}) {
          const Facts::Scope scope(facts_);
          facts_.assume(branch->condition, side);
          run(side ? branch->then_nodes : branch->else_nodes);
        }
      } else if (const auto* stage = std::get_if<graph::Stage>(&node)) {
        const std::optional<size_t> row = row_axis(*stage, sizes_);
        if (row && depends_on_sizes_alone(stage->axes[*row].extent)) node = copies(graph::Stage(*stage), *row, 0);
      }
    }
  }

 private:
  bool depends_on_sizes_alone(const Expr& rows) const {
    return !contains(
        rows, [&](const Expr& part) { return part->var && std::ranges::count(signature_.sizes, part->var) == 0; });
  }

  /// The copy for one range. It is scheduled for the function's own typical sizes if those lie in the range.
  graph::Stage copy_for(graph::Stage stage, size_t row, size_t range) const {
    const auto [var, rows] = stage.axes[row];
    const int64_t usual = sizes_.evaluate(rows);
    const bool is_usual = usual <= kRanges[range].most && (range == 0 || usual > kRanges[range - 1].most);
    auto& typical = stage.typical_sizes;
    visit(rows, [&](const Expr& part) {
      if (part->var) typical[part->var->name] = is_usual ? sizes_.evaluate(part) : 1;
    });
    if (!is_usual) {
      const int64_t at_least = std::max<int64_t>(sizes_.with(typical).evaluate(rows), 1);
      typical.begin()->second = std::max<int64_t>(kRanges[range].typical / at_least, 1);
    }
    if (range > 0) return stage;
    stage.axes.erase(stage.axes.begin() + static_cast<ptrdiff_t>(row));
    const Bindings first_row{{var, constant(var->type, 0)}};
    return graph::map_exprs(std::move(stage), [&](const Expr& expr) { return substitute(expr, first_row); });
  }

  /// The choice among the copies from `range` on, without those that the host's own branches rule out.
  graph::Node copies(const graph::Stage& stage, size_t row, size_t range) {
    const Expr& rows = stage.axes[row].extent;
    if (range + 1 == kRanges.size()) return copy_for(stage, row, range);
    const Expr condition = range == 0 ? equals(rows, 1) : binary(Op::LessEqual, rows, kRanges[range].most);
    const std::optional<bool> known = facts_.decide(condition);
    if (known) return *known ? copy_for(stage, row, range) : copies(stage, row, range + 1);
    return graph::Branch{condition, {copy_for(stage, row, range)}, {copies(stage, row, range + 1)}, stage.location};
  }

  const Function& signature_;
  const Sizes& sizes_;
  Simplifier facts_;
};

}  // namespace

void specialise(graph::Graph& graph, const Sizes& sizes) {
  graph::for_each_leaf(graph.nodes, [](graph::Node& node) {
    if (auto* stage = std::get_if<graph::Stage>(&node)) *stage = graph::pad_groups(std::move(*stage));
  });
  Brancher(graph.signature, sizes).run(graph.nodes);
  widen_half_sums(graph.nodes, sizes);
}

}  // namespace tir2cl::schedule
