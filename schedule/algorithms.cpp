// Chooses how each stage with constant weights does its sums: directly or by Winograd's algorithm, and with the weights
// in which layout. The work on the weights becomes set-up, and so costs a call nothing. Here they become texels.
//
// Before:
//   stage C(m: 8, n: 32):
//     total = sum(k: 16) of A[m, k] * W[n, k]
// After:
//   stage W_packed(y: 8, x: 16, channel: 4):
//     W_packed[x, y, 0, channel] = W[y * 4 + channel, x]
//   stage C(b: 8, m: 8, n: 4):
//     total = sum(k: 16) of A[b, k] * W_packed[k, m, 0, n]

#include <fmt/core.h>

#include "graph/rewrite/pack_constants.h"
#include "graph/rewrite/winograd.h"
#include "graph/rewrite/winograd_1d.h"
#include "graph/walk.h"
#include "schedule/choosing.h"
#include "schedule/machine.h"
#include "support/parallel.h"

namespace tir2cl::schedule {
namespace {

using graph::Layout;
using graph::Stage;

/// With fewer products to each sum, the transforms cost more than they save.
constexpr double kFewestTerms = 16 * 9;

/// Whether the stage has enough arithmetic for a saving of it to pay for two more launches.
bool is_worth_transforming(const Stage& stage, const Chooser& chooser) {
  if (stage.reductions.size() != 1) return false;
  // A function that computes in `float16` of its own accord may count on sums of small integers being exact.
  if (stage.reductions[0].terms[0]->type.is_half() && !chooser.context.options.float16) return false;
  const Machine machine = machine_of(chooser.target());
  const double terms = chooser.points(stage.reductions[0].axes);
  const double per_cycle = machine.units * machine.schedulers * machine.wave * machine.simd_bytes / sizeof(float);
  const double microseconds = chooser.points(stage.axes) * terms / (per_cycle * machine.cycles_per_microsecond);
  return terms >= kFewestTerms && microseconds > machine.launch_microseconds;
}

void add_winograd(const Stage& stage, const graph::WinogradOptions& options, const std::vector<Layout>& layouts,
                  const graph::Dataflow& flow, const Chooser& chooser, std::vector<Algorithm>& algorithms) {
  const std::optional<graph::Winograd> parts = graph::winograd(stage, options, flow);
  if (!parts) return;
  for (const Layout layout : layouts) {
    // The transformed weights have no given layout. They already have a row for each step of the sum.
    if (layout == Layout::Given) continue;
    std::optional<graph::Nodes> product = graph::pack_constants(parts->product, layout, chooser.target().max_image,
                                                                flow, parts->filter.outputs[0].tensor);
    if (!product && layout == Layout::ChannelsLast) product = {parts->product};
    if (!product) continue;
    graph::Nodes nodes = parts->allocations;
    nodes.insert(nodes.end(), {parts->filter, parts->input});
    nodes.insert(nodes.end(), product->begin(), product->end());
    nodes.emplace_back(parts->output);
    algorithms.push_back({std::move(nodes),
                          fmt::format("uses Winograd's algorithm, on tiles of {0} by {0} in {1}", options.points,
                                      options.max_image ? "textures" : "buffers"),
                          layout});
  }
}

/// The layout of a stage's weights that any other must beat beyond doubt. It is the given one if that is a texture,
/// which someone has chosen with care, or if the target's usual one would change nothing.
Layout usual_layout(const std::vector<Algorithm>& algorithms, Layout of_target, size_t leaf,
                    const graph::Dataflow& flow) {
  const auto is_texture = [&](const ir::Memory& tensor) {
    return flow.is_constant(tensor) && tensor->scope == ir::Scope::Texture;
  };
  const bool is_kept = algorithms[0].layout != of_target || std::ranges::any_of(flow.footprint(leaf).read, is_texture);
  return is_kept ? Layout::Given : of_target;
}

}  // namespace

std::vector<Algorithm> algorithms_for(const Stage& stage, const std::vector<Layout>& layouts,
                                      const graph::Dataflow& flow, const Chooser& chooser) {
  const std::array<int64_t, 3>& max_image = chooser.target().max_image;
  std::vector<Algorithm> algorithms;
  for (const Layout layout : layouts) {
    if (layout == Layout::Given) {
      algorithms.push_back({{stage}});
    } else if (std::optional<graph::Nodes> nodes = graph::pack_constants(stage, layout, max_image, flow)) {
      algorithms.push_back({std::move(*nodes),
                            fmt::format("has its weights laid out once, as {}",
                                        layout == Layout::Texture ? "texels" : "a row for each step of its sum"),
                            layout});
    }
  }
  if (algorithms.empty()) algorithms.push_back({{stage}});
  if (!is_worth_transforming(stage, chooser)) return algorithms;
  for (const graph::Along along : {graph::Along::Rows, graph::Along::Columns}) {
    if (std::optional<graph::Nodes> nodes = graph::winograd_1d(stage, along, flow)) {
      algorithms.push_back({std::move(*nodes),
                            fmt::format("uses Winograd's algorithm in one launch, on tiles of 6 {}",
                                        along == graph::Along::Rows ? "rows" : "columns"),
                            Layout::ChannelsLast});
    }
  }
  // The transformed tiles are of the same kind as the stage's temporaries, with which they can then share memory.
  bool may_be_buffers = true;
  bool may_be_textures = std::ranges::count(layouts, Layout::Texture) > 0;
  for (const ir::Memory& tensor : footprint(stage).all) {
    if (flow.is_parameter(tensor) || flow.is_constant(tensor)) continue;
    may_be_buffers = tensor->scope == ir::Scope::Global;
    may_be_textures &= !may_be_buffers;
    break;
  }
  for (const int64_t points : {4, 6}) {
    const size_t count = algorithms.size();
    if (may_be_textures) add_winograd(stage, {points, max_image}, layouts, flow, chooser, algorithms);
    if (may_be_buffers || algorithms.size() == count) add_winograd(stage, {points}, layouts, flow, chooser, algorithms);
  }
  return algorithms;
}

graph::Graph choose_algorithms(graph::Graph graph, const Chooser& chooser) {
  const graph::Dataflow flow(graph);
  const std::vector<Layout> layouts = layouts_for(chooser.target());
  std::vector<std::vector<Algorithm>> algorithms(flow.size());
  std::vector<Choice> choices(flow.size());
  parallel_for(flow.size(), [&](size_t leaf) {
    if (flow.stage(leaf) == nullptr || flow.is_set_up(leaf)) return;
    algorithms[leaf] = algorithms_for(*flow.stage(leaf), layouts, flow, chooser);
    if (algorithms[leaf].size() == 1 && algorithms[leaf][0].note.empty()) return;
    for (const Algorithm& algorithm : algorithms[leaf]) choices[leaf].push_back(flow.stages_of_a_call(algorithm.nodes));
  });
  // The algorithms differ so much that a few schedules of each may not show which is the fastest.
  std::vector<std::vector<double>> times = chooser.estimator.microseconds(choices, Round::Final);
  graph::Edit edit;
  for (size_t leaf = 0; leaf < flow.size(); ++leaf) {
    if (choices[leaf].empty()) continue;
    const Layout usual = usual_layout(algorithms[leaf], layouts[0], leaf, flow);
    for (size_t i = 0; i < times[leaf].size(); ++i) {
      // Winograd's algorithm has its own handicap, for its launches.
      const bool is_usual = algorithms[leaf][i].layout == (choices[leaf][i].size() > 1 ? layouts[0] : usual);
      times[leaf][i] *= is_usual ? 1 : chooser.estimator.doubt_of_layouts();
    }
    Algorithm& best = algorithms[leaf][chooser.estimator.best_of(choices[leaf], times[leaf])];
    if (best.note.empty()) continue;
    chooser.context.explain(flow.stage(leaf)->location, fmt::format("`{}` {}", flow.stage(leaf)->name, best.note));
    edit[leaf] = std::move(best.nodes);
  }
  return graph::apply(std::move(graph), std::move(edit));
}

}  // namespace tir2cl::schedule
