#include "schedule/planner.h"

#include <fmt/core.h>

#include "attention/plan.h"
#include "codegen/finish/passes.h"
#include "codegen/lifetimes.h"
#include "codegen/optimize/passes.h"
#include "graph/plain.h"
#include "graph/print.h"
#include "graph/raise/raise.h"
#include "graph/rewrite/float16.h"
#include "graph/walk.h"
#include "schedule/accuracy.h"
#include "schedule/choosing.h"
#include "schedule/specialise.h"
#include "support/parallel.h"

namespace tir2cl::schedule {
namespace {

void regroup_opaque(graph::Nodes& nodes, const ir::Function& signature, const codegen::Context& context) {
  graph::for_each_leaf(nodes, [&](graph::Node& node) {
    auto* opaque = std::get_if<graph::Opaque>(&node);
    if (opaque == nullptr || !ir::holds<ir::Kernel>({opaque->stmt})) return;
    if (opaque->attention || attention::reschedule(*opaque, context)) return;
    context.explain(opaque->stmt->location, fmt::format("this kernel keeps its schedule, since {}", opaque->reason));
    ir::Function alone = signature;
    alone.body = {opaque->stmt};
    codegen::Options options = context.options;
    options.level = 2;
    opaque->stmt = codegen::regroup(std::move(alone), {options, context.diagnostics}).body.at(0);
  });
}

graph::Graph choose_stages(graph::Graph graph, const Chooser& chooser) {
  const codegen::Options& options = chooser.context.options;
  graph = fuse(std::move(graph), chooser);
  if (options.level >= 3) graph = fuse_attention(std::move(graph), chooser);
  // After fusion, so that values which stay in registers are not rounded.
  if (options.float16) graph = graph::with_float16(std::move(graph));
  if (options.level >= 3) {
    // Any other function may go back into TVM, whose host code could not allocate our textures.
    if (codegen::has_constants(graph.signature)) graph = choose_layouts(std::move(graph), chooser);
    graph = choose_algorithms(std::move(graph), chooser);
    // Last, since a convolution that has taken in a pool is no longer seen to be one.
    graph = fuse_windows(std::move(graph), chooser);
  }
  // After Winograd's algorithm, whose sums are shorter.
  if (options.float16) widen_longest_sums(graph.nodes);
  // After inlining, when it shows which sums are products; and before any partial sum is stored.
  specialise(graph, chooser.sizes());
  return split_reductions(std::move(graph), chooser);
}

/// The kernel of each stage, in order. Stages that are the same share one search, and the searches run in parallel.
std::vector<ir::Stmt> kernels_of(const graph::Graph& graph, const std::vector<Sizes>& sizes,
                                 const codegen::Context& context, std::vector<StageSchedule>* chosen) {
  const graph::Dataflow flow(graph);
  std::vector<size_t> leaves;
  for (size_t leaf = 0; leaf < flow.size(); ++leaf) {
    if (flow.stage(leaf) != nullptr) leaves.push_back(leaf);
  }
  std::vector<std::optional<Problem>> problems(leaves.size());
  std::vector<std::string> texts(leaves.size());
  parallel_for(leaves.size(), [&](size_t i) {
    problems[i] = Problem::of(*flow.stage(leaves[i]), sizes, context.options.target);
    texts[i] = graph::canonical_text(*flow.stage(leaves[i]));
  });
  std::map<std::string, size_t> first;
  for (size_t i = 0; i < leaves.size(); ++i) {
    if (!flow.is_set_up(leaves[i])) first.try_emplace(texts[i], i);
  }
  std::vector<Schedule> schedules(leaves.size());
  parallel_for(leaves.size(), [&](size_t i) {
    if (!problems[i]) return;
    // The time of the set-up hardly matters.
    if (flow.is_set_up(leaves[i])) {
      schedules[i] = problems[i]->plain();
    } else if (first.at(texts[i]) == i) {
      schedules[i] = problems[i]->search()[0].schedule;
    }
  });
  for (size_t i = 0; i < leaves.size(); ++i) {
    const graph::Stage& stage = *flow.stage(leaves[i]);
    if (!flow.is_set_up(leaves[i])) schedules[i] = schedules[first.at(texts[i])];
    const std::string text =
        problems[i] ? describe(problems[i]->workload(), schedules[i]) : "one work-item for each output";
    if (chosen != nullptr) {
      chosen->push_back({stage.outputs[0].tensor, stage.location.line, text});
    } else {
      context.explain(stage.location,
                      fmt::format("`{}` {} {}", stage.name, problems[i] ? "is scheduled as:" : "gets", text));
    }
  }
  std::vector<ir::Stmt> kernels(leaves.size());
  parallel_for(leaves.size(), [&](size_t i) {
    kernels[i] = problems[i] ? problems[i]->lower(schedules[i]) : graph::plain_kernel(*flow.stage(leaves[i]));
  });
  return kernels;
}

}  // namespace

graph::Graph prepare_graph(const ir::Function& function, const std::vector<Sizes>& sizes,
                           const codegen::Context& context, Measure measure) {
  Estimator estimator(sizes, context.options.target, std::move(measure));
  graph::Graph graph = graph::raise(function);
  widen_shared_sums(graph.nodes, function);
  graph = choose_stages(std::move(graph), {context, estimator});
  regroup_opaque(graph.nodes, graph.signature, context);
  return graph;
}

ir::Function tidy(ir::Function function, const codegen::Target& target) {
  const codegen::Options options{.target = target};
  ir::Diagnostics ignored;
  const codegen::Context context{options, ignored};
  function = codegen::join_launches(std::move(function));
  return eliminate_common_subexpressions(simplify_kernels(std::move(function), context, /*unroll=*/false), context);
}

bool needs_schedule(const ir::Function& function, const codegen::Options& options) {
  return options.level >= 3 || graph::is_unscheduled(function);
}

ir::Function schedule_anew(const ir::Function& function, const codegen::Context& context,
                           std::vector<StageSchedule>* chosen) {
  if (context.options.keep_launches) {
    throw ir::ProgramError(function.location,
                           "this function is scheduled anew, so it has none of TVM's launches to keep",
                           "`--keep-launches` needs a function that TVM has scheduled, and a level below `-O3`");
  }
  const std::vector<Sizes> sizes = typical_sizes(function);
  const graph::Graph graph = prepare_graph(function, sizes, context);
  const std::vector<ir::Stmt> kernels = kernels_of(graph, sizes, context, chosen);
  auto next = kernels.begin();
  return tidy(graph::to_function(graph, [&](const graph::Stage&) { return ir::Block{*next++}; }),
              context.options.target);
}

double expected_microseconds(const ir::Function& function, const std::vector<Sizes>& sizes,
                             const codegen::Target& target) {
  const codegen::Options options{.target = target};
  ir::Diagnostics ignored;
  const graph::Graph graph = prepare_graph(function, sizes, {options, ignored});
  double total = machine_of(target).launch_microseconds;
  graph::for_each_stage(graph.nodes, [&](const graph::Stage& stage) {
    if (const auto problem = Problem::of(stage, sizes, target)) total += problem->search(kBriefEffort)[0].microseconds;
  });
  return total;
}

}  // namespace tir2cl::schedule
