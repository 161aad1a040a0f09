// Decides where a product, a softmax and a product become one kernel of attention, which never stores its scores.
// attention/stages.cpp finds the candidates, and this pass replaces those whose kernel is estimated to be quicker.
//
// Before:
//   stage S(m: 16, n: 16):
//     total = sum(k: 8) of Q[m, k] * K[n, k]
//     S[m, n] = total
//   stage O(m: 16, n: 8):
//     highest = max(k: 16) of S[m, k]
//     total = sum(k_1: 16) of T.exp(S[m, k_1] - highest)
//     total_1 = sum(k_2: 16) of T.exp(S[m, k_2] - highest) / total * V[k_2, n]
// After:
//   opaque (Q, K, V) -> (O), since it is attention
//   attention:
//     ...
//     query = Q[row, depth]
//     key element = K[key, depth]
//     value = V[key, column]

#include <fmt/core.h>

#include <cmath>

#include "attention/plan.h"
#include "attention/stages.h"
#include "schedule/choosing.h"

namespace tir2cl::schedule {

graph::Graph fuse_attention(graph::Graph graph, const Chooser& chooser) {
  const std::vector<attention::Found> all = attention::find_in_stages(graph);
  if (all.empty()) return graph;
  const graph::Dataflow flow(graph);
  std::vector<Choice> choices;
  for (const attention::Found& found : all) {
    Option& stages = choices.emplace_back().emplace_back();
    for (const auto& [leaf, nodes] : found.removal) {
      if (flow.stage(leaf) != nullptr) stages.push_back(*flow.stage(leaf));
    }
  }
  const std::vector<std::vector<double>> times = chooser.estimator.microseconds(choices);
  graph::Edit edit;
  for (size_t i = 0; i < all.size(); ++i) {
    const auto& [attention, removal, leaf] = all[i];
    const attention::Plan plan = choose_plan(attention, chooser.target());
    if (plan.empty() || estimate_attention(attention, plan[0].tiling, chooser.sizes(), chooser.target()) > times[i][0])
      continue;
    edit.insert(removal.begin(), removal.end());
    edit[leaf] = {with_kernels(attention, plan, chooser.context)};
  }
  return graph::apply(std::move(graph), std::move(edit));
}

double estimate_attention(const attention::Attention& attention, const attention::Tiling& tiling, const Sizes& sizes,
                          const codegen::Target& target) {
  // The shares of a unit's peak that blocks and streams reach, as on an H100; and the multiply-adds that a score costs.
  constexpr double kBlockEfficiency = 0.4;
  constexpr double kStreamEfficiency = 0.1;
  constexpr double kWorkOfScore = 16;
  const Machine machine = machine_of(target);
  const auto size = [&](const graph::Axis& axis) { return static_cast<double>(sizes.evaluate(axis.extent)); };
  const auto tiles = [&](const graph::Axis& axis, int64_t tile) {
    return std::ceil(size(axis) / static_cast<double>(tile));
  };
  double groups = tiles(attention.row, tiling.rows) * static_cast<double>(tiling.slices);
  for (const graph::Axis& axis : attention.batch) groups *= size(axis);
  const double work = static_cast<double>(tiling.rows * tiling.keys) * tiles(attention.key, tiling.keys) *
                      (size(attention.depth) + size(attention.column) + kWorkOfScore);
  const double lanes = machine.wave * machine.schedulers;
  const double turns = std::max(groups / machine.units, std::max(lanes / static_cast<double>(tiling.items), 1.0));
  const double efficiency = is_streamed(attention) ? kStreamEfficiency : kBlockEfficiency;
  return machine.launch_microseconds + work * turns / (lanes * efficiency * machine.cycles_per_microsecond);
}

}  // namespace tir2cl::schedule
