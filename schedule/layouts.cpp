// Chooses the layout of each temporary that has an axis of channels. Here an Adreno gets a texture.
//
// Before:
//   temporary P: float32[16, 12] global
//   stage P(m: 16, n: 12):
//     total = sum(k: 8) of A[k, n] * U[m, k]
//     P[m, n] = total
// After:
//   temporary P: float32[4, 12, 4] texture of (12, 4, 1) x 4
//   stage P(y: 4, x: 12, channel: 4):
//     total = sum(k: 8) of A[k, x] * U[y * 4 + channel, k]
//     P[x, y, 0, channel] = total
//
// The pass lays the whole graph out in each way in turn, and estimates every stage under each layout. If buffers win,
// each shape of temporary gets the order in which its stages were quickest, unless one order for all is better than
// that mixture. Choosing by shape keeps identical layers identical, and gives a residual the layout of its sum.

#include <fmt/core.h>

#include <cmath>
#include <numeric>
#include <set>

#include "graph/walk.h"
#include "schedule/choosing.h"
#include "support/parallel.h"

namespace tir2cl::schedule {
namespace {

using graph::Dataflow;
using graph::Layout;
using Channels = std::unordered_map<ir::Memory, size_t>;

/// The axis of a buffer along which one of the stage's `axes` steps. Of several, it gives the longest.
std::optional<size_t> axis_stepped(const Access& access, AxisSet axes, const Sizes& sizes) {
  std::optional<size_t> best;
  int64_t longest = 1;
  double stride = 1;
  for (size_t axis = access.tensor->shape.size(); axis-- > 0;) {
    const int64_t extent = sizes.evaluate(access.tensor->shape[axis]);
    for (size_t i = 0; i < access.strides.size() && extent > longest; ++i) {
      if ((axes & only(i)) != 0 && access.strides[i] == stride) std::tie(best, longest) = std::pair(axis, extent);
    }
    stride *= static_cast<double>(extent);
  }
  return best;
}

/// The axes on which the weights of a product depend, without those of its windows. Unless the second factor of two is
/// the only one that varies, it counts as the weights.
AxisSet axes_of_weights(const Workload& workload, const Dataflow& flow) {
  const Phase& phase = workload.phases[0];
  if (!phase.sums_products || phase.operands.size() != 2) return 0;
  const size_t which = flow.is_constant(phase.operands[0].reads[0].tensor) ? 0 : 1;
  AxisSet axes = phase.operands[which].axes;
  for (const Window& window : phase.operands[1 - which].windows) axes &= ~only(window.reduction);
  return axes;
}

/// Finds the axis of channels in each temporary that has one. It is the axis that a product's weights have too, or
/// the axis that some stage steps through together with the channels of another tensor.
Channels find_channels(const Dataflow& flow, const Sizes& sizes) {
  std::vector<std::optional<Workload>> workloads(flow.size());
  parallel_for(flow.size(), [&](size_t leaf) {
    if (flow.stage(leaf) != nullptr && !flow.is_set_up(leaf)) workloads[leaf] = analyse(*flow.stage(leaf), sizes);
  });
  std::erase_if(workloads, std::logical_not());
  Channels channels;
  const auto learn_from = [&](const Workload& workload, bool by_neighbours) {
    std::vector<Access> accesses = workload.writes;
    for (const Phase& phase : workload.phases) {
      for (const Operand& operand : phase.operands) std::ranges::copy(operand.reads, std::back_inserter(accesses));
    }
    AxisSet axes = axes_of_weights(workload, flow);
    for (const Access& access : accesses) {
      const auto known = by_neighbours ? channels.find(access.tensor) : channels.end();
      for (size_t i = 0; known != channels.end() && i < workload.axes.size(); ++i)
        axes |= axis_stepped(access, only(i), sizes) == known->second ? only(i) : 0;
    }
    for (const Access& access : accesses) {
      const ir::Memory& tensor = access.tensor;
      if (!flow.is_replaceable(tensor) || flow.is_constant(tensor) || tensor->scope != ir::Scope::Global) continue;
      if (const auto axis = axis_stepped(access, axes, sizes)) channels.try_emplace(tensor, *axis);
    }
  };
  for (const bool by_neighbours : {false, true}) {
    for (const std::optional<Workload>& workload : workloads) learn_from(*workload, by_neighbours);
  }
  return channels;
}

std::string_view describe(const ir::Memory& tensor, Layout layout) {
  if (tensor->scope == ir::Scope::Texture) return "is a texture";
  return layout == Layout::ChannelsLast ? "has its channels last" : "has its channels in blocks of four";
}

class LayoutChooser {
 public:
  LayoutChooser(const graph::Graph& graph, const Chooser& chooser) : flow_(graph), chooser_(chooser) {
    channels_ = find_channels(flow_, chooser.sizes());
    std::map<std::vector<int64_t>, size_t> known;
    std::set<size_t> leaves;
    for (const ir::Memory& temporary : flow_.temporaries()) {
      if (!channels_.contains(temporary)) continue;
      std::vector<int64_t> key{static_cast<int64_t>(channels_.at(temporary))};
      for (const ir::Expr& extent : temporary->shape) key.push_back(chooser.sizes().evaluate(extent));
      const auto [entry, is_new] = known.try_emplace(key, families_.size());
      Family& family = is_new ? families_.emplace_back() : families_[entry->second];
      family.temporaries.push_back(temporary);
      for (const auto* users : {&flow_.uses(temporary).writers, &flow_.uses(temporary).readers}) {
        family.leaves.insert(users->begin(), users->end());
        leaves.insert(users->begin(), users->end());
      }
    }
    leaves_.assign(leaves.begin(), leaves.end());
  }

  graph::Edit run() {
    if (families_.empty()) return {};
    std::vector<Trial> trials;
    for (const Layout layout : layouts_for(chooser_.target()))
      trials.push_back(make_trial(std::vector(families_.size(), layout)));
    estimate(trials);
    const auto total = [&](const Trial& trial) { return trial.time_of(leaves_); };
    std::vector<Trial> finalists{*std::ranges::min_element(trials, {}, total)};
    // Textures and buffers cannot use each other's memory, so a mixture of those would take up to twice as much.
    const auto has_textures = [](const Trial& trial) { return trial.layouts[0] == Layout::Texture; };
    std::erase_if(trials, [&](const Trial& trial) { return has_textures(trial) != has_textures(finalists[0]); });
    std::vector<Layout> mixture;
    for (size_t i = 0; i < families_.size(); ++i) {
      const auto time_in = [&](const Trial& trial) { return trial.time_of(families_[i].leaves); };
      mixture.push_back(std::ranges::min_element(trials, {}, time_in)->layouts[i]);
    }
    if (mixture != finalists[0].layouts) {
      finalists.push_back(make_trial(mixture));
      estimate(finalists);
    }
    Trial& best = *std::ranges::min_element(finalists, {}, total);
    explain(best);
    return std::move(best.edit);
  }

 private:
  /// The temporaries of one shape, and the stages that touch them.
  struct Family {
    std::vector<ir::Memory> temporaries;
    std::set<size_t> leaves;
  };

  struct Trial {
    /// One for each family.
    std::vector<Layout> layouts;
    graph::Placements placements;
    graph::Edit edit;
    /// By leaf.
    std::map<size_t, double> times;

    double time_of(const auto& leaves) const {
      double total = 0;
      for (const size_t leaf : leaves) total += times.at(leaf);
      return total;
    }
  };

  Trial make_trial(std::vector<Layout> layouts) const {
    Trial trial{std::move(layouts)};
    for (size_t i = 0; i < families_.size(); ++i) {
      for (const ir::Memory& temporary : families_[i].temporaries) {
        if (auto placement = lay_out(temporary, channels_.at(temporary), trial.layouts[i], chooser_.target().max_image))
          trial.placements.emplace(temporary, std::move(*placement));
      }
    }
    trial.edit = change_layouts(flow_, trial.placements);
    return trial;
  }

  /// That of the first of the leaf's temporaries.
  Layout layout_of(size_t leaf, const Trial& trial) const {
    const auto family = std::ranges::find_if(families_, [&](const Family& each) { return each.leaves.contains(leaf); });
    return trial.layouts[family - families_.begin()];
  }

  /// The ways to run a leaf in a trial. Its constants are laid out as its temporaries are.
  Choice options_of(size_t leaf, const Trial& trial) const {
    const auto changed = trial.edit.find(leaf);
    const graph::Nodes nodes = changed != trial.edit.end() ? changed->second : graph::Nodes{*flow_.stage(leaf)};
    if (nodes.size() != 1) return {flow_.stages_of_a_call(nodes)};
    const Layout layout = layout_of(leaf, trial) == Layout::Given ? Layout::ChannelsLast : layout_of(leaf, trial);
    Choice options;
    for (const Algorithm& algorithm : algorithms_for(std::get<graph::Stage>(nodes[0]), {layout}, flow_, chooser_))
      options.push_back(flow_.stages_of_a_call(algorithm.nodes));
    return options;
  }

  /// The options of one leaf in all the trials are one choice, so that only the close ones are measured.
  void estimate(std::vector<Trial>& trials) const {
    std::vector<Choice> choices(leaves_.size());
    std::vector<std::vector<size_t>> trial_of_option(leaves_.size());
    parallel_for(leaves_.size(), [&](size_t i) {
      for (size_t trial = 0; trial < trials.size(); ++trial) {
        std::ranges::move(options_of(leaves_[i], trials[trial]), std::back_inserter(choices[i]));
        trial_of_option[i].resize(choices[i].size(), trial);
      }
    });
    const std::vector<std::vector<double>> times = chooser_.estimator.microseconds(choices);
    for (size_t i = 0; i < leaves_.size(); ++i) {
      for (Trial& trial : trials) trial.times[leaves_[i]] = HUGE_VAL;
      for (size_t option = 0; option < times[i].size(); ++option) {
        Trial& trial = trials[trial_of_option[i][option]];
        const bool is_usual = layout_of(leaves_[i], trial) == layouts_for(chooser_.target())[0];
        double& time = trial.times[leaves_[i]];
        time = std::min(time, times[i][option] * (is_usual ? 1 : chooser_.estimator.doubt_of_layouts()));
      }
    }
  }

  void explain(const Trial& trial) const {
    for (size_t i = 0; i < families_.size(); ++i) {
      for (const ir::Memory& temporary : families_[i].temporaries) {
        if (trial.placements.contains(temporary))
          chooser_.context.explain(temporary->location,
                                   fmt::format("`{}` {}", temporary->name,
                                               describe(trial.placements.at(temporary).tensor, trial.layouts[i])));
      }
    }
  }

  const Dataflow flow_;
  const Chooser& chooser_;
  Channels channels_;
  std::vector<Family> families_;
  /// The stages of all families.
  std::vector<size_t> leaves_;
};

}  // namespace

std::vector<Layout> layouts_for(const codegen::Target& target) {
  // A processor emulates textures.
  if (!target.is_gpu) return {Layout::ChannelsLast, Layout::Given};
  // NVIDIA's buffers have the same cache as its textures. On a phone they have a slower one, or none.
  if (target.declares_group_size && !target.limited_by.starts_with("adreno"))
    return {Layout::ChannelsLast, Layout::Texture, Layout::Given};
  return {Layout::Texture, Layout::ChannelsLast, Layout::Given};
}

graph::Graph choose_layouts(graph::Graph graph, const Chooser& chooser) {
  graph::Edit edit = LayoutChooser(graph, chooser).run();
  return graph::apply(std::move(graph), std::move(edit));
}

}  // namespace tir2cl::schedule
