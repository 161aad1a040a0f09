#include "schedule/planner.h"

#include <fmt/core.h>

#include "codegen/finish/passes.h"
#include "codegen/optimize/passes.h"
#include "graph/plain.h"
#include "graph/print.h"
#include "graph/raise/raise.h"
#include "graph/walk.h"

namespace tir2cl::schedule {
namespace {

void regroup_opaque(graph::Nodes& nodes, const ir::Function& signature, const codegen::Context& context) {
  graph::for_each_leaf(nodes, [&](graph::Node& node) {
    auto* opaque = std::get_if<graph::Opaque>(&node);
    if (opaque == nullptr || !ir::holds<ir::Kernel>({opaque->stmt})) return;
    context.explain(opaque->stmt->location, fmt::format("this kernel keeps its schedule, since {}", opaque->reason));
    ir::Function alone = signature;
    alone.body = {opaque->stmt};
    codegen::Options options = context.options;
    options.level = 2;
    opaque->stmt = codegen::regroup(std::move(alone), {options, context.diagnostics}).body.at(0);
  });
}

}  // namespace

graph::Graph prepare_graph(const ir::Function& function, const std::vector<Sizes>& sizes,
                           const codegen::Context& context) {
  graph::Graph graph = choose_stages(graph::raise(function), sizes, context);
  regroup_opaque(graph.nodes, graph.signature, context);
  return graph;
}

ir::Function tidy(ir::Function function, const codegen::Target& target) {
  const codegen::Options options{.target = target};
  ir::Diagnostics ignored;
  const codegen::Context context{options, ignored};
  return eliminate_common_subexpressions(simplify_kernels(std::move(function), context, /*unroll=*/false), context);
}

bool needs_schedule(const ir::Function& function, const codegen::Options& options) {
  return options.level >= 3 || graph::is_unscheduled(function);
}

ir::Function schedule_anew(const ir::Function& function, const codegen::Context& context) {
  if (context.options.keep_launches) {
    throw ir::ProgramError(function.location,
                           "this function is scheduled anew, so it has none of TVM's launches to keep",
                           "`--keep-launches` needs a function that TVM has scheduled, and a level below `-O3`");
  }
  const std::vector<Sizes> sizes = typical_sizes(function);
  const codegen::Target& target = context.options.target;
  std::map<std::string, Ranked> known;
  const auto lower_stage = [&](const graph::Stage& stage) -> ir::Block {
    const std::optional<Problem> problem = Problem::of(stage, sizes, target);
    if (!problem) {
      context.explain(stage.location, fmt::format("`{}` gets one work-item for each output", stage.name));
      return {graph::plain_kernel(stage)};
    }
    const auto [best, is_new] = known.try_emplace(graph::canonical_text(stage));
    if (is_new) best->second = problem->search()[0];
    context.explain(stage.location, fmt::format("`{}` is scheduled as: {}", stage.name,
                                                describe(problem->workload(), best->second.schedule)));
    return {problem->lower(best->second.schedule)};
  };
  return tidy(graph::to_function(prepare_graph(function, sizes, context), lower_stage), target);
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
