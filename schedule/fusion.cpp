// Decides which stages a function has. A producer whose values are each read once is always inlined, since that saves a
// launch and adds no work. Where inlining repeats the producer's work, and where a reduction with few outputs might be
// split over work-groups, the cost model compares the two graphs, each with a briefly searched schedule.

#include <fmt/core.h>

#include "graph/print.h"
#include "graph/rewrite/inline.h"
#include "graph/rewrite/split_reduction.h"
#include "graph/walk.h"
#include "schedule/accuracy.h"
#include "schedule/planner.h"

namespace tir2cl::schedule {
namespace {

/// A brief search misses the best schedule by about this factor, so a graph of more kernels must win by more.
constexpr double kDoubt = 1.1;
/// A split over groups is tried only for a reduction of this length, and only with so few outputs for each unit.
constexpr double kLongReduction = 1024;
constexpr double kFewOutputsPerUnit = 64;
constexpr std::array<int64_t, 3> kParts{8, 32, 256};
constexpr int64_t kShortestPart = 64;

class Chooser {
 public:
  Chooser(graph::Graph graph, const std::vector<Sizes>& sizes, const codegen::Context& context)
      : graph_(std::move(graph)), sizes_(sizes), context_(context) {}

  graph::Graph run() {
    // Inlining one producer may let an earlier one be inlined.
    for (bool has_changed = true; has_changed;) {
      has_changed = false;
      for (const ir::Memory& temporary : graph::temporaries(graph_)) has_changed |= try_inlining(temporary);
    }
    // After inlining, when it shows which sums are products; and before any partial sum is stored.
    widen_half_sums(graph_.nodes, sizes_.back());
    graph_.nodes = with_split_reductions(graph_.nodes);
    return std::move(graph_);
  }

 private:
  double points(const std::vector<graph::Axis>& axes) const {
    double count = 1;
    for (const graph::Axis& axis : axes) count *= static_cast<double>(sizes_.back().evaluate(axis.extent));
    return count;
  }

  /// Whether the stages that read the temporary have no more points in all than the stage that writes it.
  bool is_read_once(const ir::Memory& temporary) const {
    double written = 0;
    double read = 0;
    graph::for_each_stage(graph_.nodes, [&](const graph::Stage& stage) {
      std::unordered_set<ir::Expr, ir::ExprHash, ir::ExprEqual> seen;
      const auto count_reads = [&](const ir::Expr& expr, double times) {
        visit(expr,
              [&](const ir::Expr& part) { read += part->memory == temporary && seen.insert(part).second ? times : 0; });
      };
      const double outputs = points(stage.axes);
      for (const graph::Reduction& reduction : stage.reductions) {
        for (const ir::Expr& term : reduction.terms) count_reads(term, outputs * points(reduction.axes));
      }
      for (const graph::Output& output : stage.outputs) {
        count_reads(output.value, outputs);
        written += output.tensor == temporary ? outputs : 0;
      }
    });
    return read <= written;
  }

  double microseconds(const graph::Nodes& nodes) {
    double total = 0;
    graph::for_each_stage(nodes, [&](const graph::Stage& stage) {
      const auto [known, is_new] = estimates_.try_emplace(graph::canonical_text(stage), HUGE_VAL);
      if (const auto problem = is_new ? Problem::of(stage, sizes_, context_.options.target) : std::nullopt)
        known->second = problem->search(kBriefEffort)[0].microseconds;
      total += known->second;
    });
    return total;
  }

  /// The stages of `graph` that `other` lacks.
  static graph::Nodes stages_only_in(const graph::Graph& graph, const graph::Graph& other) {
    std::unordered_set<std::string> shared;
    graph::for_each_stage(other.nodes, [&](const graph::Stage& stage) { shared.insert(graph::to_string(stage)); });
    graph::Nodes own;
    graph::for_each_stage(graph.nodes, [&](const graph::Stage& stage) {
      if (!shared.contains(graph::to_string(stage))) own.emplace_back(stage);
    });
    return own;
  }

  bool try_inlining(const ir::Memory& temporary) {
    std::optional<graph::Graph> fused = graph::inline_producer(graph_, temporary);
    if (!fused) return false;
    if (!is_read_once(temporary) &&
        microseconds(stages_only_in(*fused, graph_)) > kDoubt * microseconds(stages_only_in(graph_, *fused)))
      return false;
    context_.explain(temporary->location, fmt::format("`{}` is computed where it is read", temporary->name));
    graph_ = std::move(*fused);
    return true;
  }

  /// The cheapest way to split one reduction of the stage over work-groups, if any is cheaper than none.
  std::optional<graph::SplitReduction> best_split(const graph::Stage& stage) {
    std::optional<graph::SplitReduction> best;
    std::optional<double> lowest;
    for (size_t i = 0; i < stage.reductions.size(); ++i) {
      const graph::Reduction& reduction = stage.reductions[i];
      const auto length = [&](const graph::Axis& axis) { return sizes_.back().evaluate(axis.extent); };
      const auto longest = std::ranges::max_element(reduction.axes, {}, length) - reduction.axes.begin();
      std::vector<graph::Axis> rows = stage.axes;
      std::erase_if(rows, [&](const graph::Axis& axis) { return !uses(reduction.terms[0], axis.var); });
      if (points(reduction.axes) < kLongReduction ||
          points(rows) > kFewOutputsPerUnit * static_cast<double>(context_.options.target.compute_units))
        continue;
      for (const int64_t parts : kParts) {
        if (points(reduction.axes) < static_cast<double>(parts * kShortestPart)) break;
        auto split = graph::split_reduction(stage, i, longest, parts);
        if (!split) continue;
        if (!lowest) lowest = microseconds({stage}) / kDoubt;
        if (const double time = microseconds(split->nodes()); time < *lowest)
          std::tie(lowest, best) = std::pair(time, split);
      }
    }
    return best;
  }

  graph::Nodes with_split_reductions(const graph::Nodes& nodes) {
    graph::Nodes result;
    for (const graph::Node& node : nodes) {
      const auto* stage = std::get_if<graph::Stage>(&node);
      if (const auto* branch = std::get_if<graph::Branch>(&node)) {
        result.emplace_back(graph::Branch{branch->condition, with_split_reductions(branch->then_nodes),
                                          with_split_reductions(branch->else_nodes), branch->location});
      } else if (const auto split = stage != nullptr ? best_split(*stage) : std::nullopt) {
        context_.explain(stage->location, fmt::format("a reduction of `{}` is split over work-groups", stage->name));
        graph::Nodes both = split->nodes();
        both.pop_back();
        std::ranges::move(both, std::back_inserter(result));
        // A softmax has a second reduction to split.
        std::ranges::move(with_split_reductions({split->rest}), std::back_inserter(result));
      } else {
        result.push_back(node);
      }
    }
    return result;
  }

  graph::Graph graph_;
  const std::vector<Sizes>& sizes_;
  const codegen::Context& context_;
  std::map<std::string, double> estimates_;
};

}  // namespace

graph::Graph choose_stages(graph::Graph graph, const std::vector<Sizes>& sizes, const codegen::Context& context) {
  return Chooser(std::move(graph), sizes, context).run();
}

}  // namespace tir2cl::schedule
