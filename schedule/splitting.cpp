// Decides which reductions are split over work-groups, and into how many parts. A split takes a second launch, so it is
// tried only where a stage has too few outputs to fill the device.
//
// Before:
//   stage B():
//     total = sum(k: 262144) of A[k]
// After:
//   stage B_partial(part: 32):
//     total = sum(k: 8192) of A[part * 8192 + k]
//     B_partial[part] = total
//   stage B():
//     total = sum(part: 32) of B_partial[part]

#include <fmt/core.h>

#include "graph/rewrite/split_reduction.h"
#include "schedule/choosing.h"

namespace tir2cl::schedule {
namespace {

/// A split over groups is tried only for a reduction of this length, and only with so few outputs for each unit.
constexpr double kLongReduction = 1024;
constexpr double kFewOutputsPerUnit = 64;
constexpr std::array<int64_t, 3> kParts{8, 32, 256};
constexpr int64_t kShortestPart = 64;

std::vector<graph::SplitReduction> splits_of(const graph::Stage& stage, const Chooser& chooser) {
  std::vector<graph::SplitReduction> splits;
  for (size_t i = 0; i < stage.reductions.size(); ++i) {
    const graph::Reduction& reduction = stage.reductions[i];
    const auto length = [&](const graph::Axis& axis) { return chooser.sizes().evaluate(axis.extent); };
    const auto longest = std::ranges::max_element(reduction.axes, {}, length) - reduction.axes.begin();
    std::vector<graph::Axis> rows = stage.axes;
    std::erase_if(rows, [&](const graph::Axis& axis) { return !uses(reduction.terms[0], axis.var); });
    const double terms = chooser.points(reduction.axes);
    if (terms < kLongReduction ||
        chooser.points(rows) > kFewOutputsPerUnit * static_cast<double>(chooser.target().compute_units))
      continue;
    for (const int64_t parts : kParts) {
      if (terms < static_cast<double>(parts * kShortestPart)) break;
      if (auto split = graph::split_reduction(stage, i, longest, parts)) splits.push_back(std::move(*split));
    }
  }
  return splits;
}

}  // namespace

graph::Graph split_reductions(graph::Graph graph, const Chooser& chooser) {
  std::unordered_set<ir::Memory> partial_results;
  // A softmax has a second reduction to split.
  for (;;) {
    const graph::Dataflow flow(graph);
    std::vector<std::vector<graph::SplitReduction>> splits(flow.size());
    std::vector<Choice> choices(flow.size());
    for (size_t leaf = 0; leaf < flow.size(); ++leaf) {
      const graph::Stage* stage = flow.stage(leaf);
      if (stage == nullptr || flow.is_set_up(leaf) || partial_results.contains(stage->outputs[0].tensor)) continue;
      splits[leaf] = splits_of(*stage, chooser);
      if (!splits[leaf].empty()) choices[leaf] = {{*stage}};
      for (const graph::SplitReduction& split : splits[leaf]) choices[leaf].push_back({split.partial, split.rest});
    }
    const std::vector<std::vector<double>> times = chooser.estimator.microseconds(choices);
    graph::Edit edit;
    for (size_t leaf = 0; leaf < flow.size(); ++leaf) {
      const size_t best = choices[leaf].empty() ? 0 : chooser.estimator.best_of(choices[leaf], times[leaf]);
      if (best == 0) continue;
      const graph::SplitReduction& split = splits[leaf][best - 1];
      chooser.context.explain(split.rest.location,
                              fmt::format("a reduction of `{}` is split over work-groups", split.rest.name));
      partial_results.insert(split.temporaries[0]);
      edit[leaf] = split.nodes();
    }
    if (edit.empty()) return graph;
    graph = graph::apply(std::move(graph), std::move(edit));
  }
}

}  // namespace tir2cl::schedule
