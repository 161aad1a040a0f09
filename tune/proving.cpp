#include "tune/proving.h"

#include <fmt/core.h>

#include "graph/plain.h"
#include "schedule/lower.h"
#include "tune/testbed.h"
#include "verify/comparison/interpret.h"
#include "verify/inputs/inputs.h"

namespace tir2cl::tune {
namespace {

constexpr int64_t kWholeSteps = 2;
/// It is odd, so that every factor of a symbolic axis has a tail.
constexpr int64_t kSymbolicSize = 37;

graph::Stage shrunk(const schedule::Workload& workload, const schedule::Nest& nest) {
  graph::Stage stage = workload.stage;
  size_t position = 0;
  const auto shrink = [&](graph::Axis& axis) {
    int64_t step = 1;
    for (const schedule::Counter& factor : nest.factors)
      step *= std::ranges::count(factor.runs, position, &schedule::Run::axis) > 0 ? factor.extent : 1;
    ++position;
    if (const auto extent = as_int(axis.extent))
      axis.extent = constant(axis.extent->type, std::min(*extent, kWholeSteps * step + *extent % step));
  };
  std::ranges::for_each(stage.axes, shrink);
  for (graph::Reduction& reduction : stage.reductions) std::ranges::for_each(reduction.axes, shrink);
  return stage;
}

}  // namespace

bool is_steered_by_data(const ir::Function& function) {
  const verify::ParamSet steering = verify::ExactTest(function, function).concrete();
  for (size_t i = 0; i < function.parameters.size(); ++i) {
    if (steering.contains(i)) return true;
  }
  return false;
}

std::optional<std::string> doubt_about_function(const ir::Function& original, const ir::Function& tuned,
                                                const verify::Call& call, const ir::interpreter::Options& options) {
  const verify::ExactResult result = verify::ExactTest(original, tuned).run(call, options);
  if (result.verdict == verify::ExactResult::Same) return std::nullopt;
  if (result.verdict == verify::ExactResult::Undecided) return "the exact test cannot follow it: " + result.reason;
  const std::string& name = std::visit(
      [](const auto& node) -> auto& { return node->name; }, original.parameters[result.param]);
  return fmt::format("it would compute another formula for {} of the elements of `{}`", result.elements, name);
}

std::optional<std::string> doubt_about_schedule(const KernelUnit& unit, const schedule::Schedule& schedule,
                                                const schedule::Sizes& sizes, const codegen::Target& target,
                                                const ir::interpreter::Options& options) {
  const schedule::Workload whole = *analyse(*unit.stage, sizes);
  const schedule::Workload small = *analyse(shrunk(whole, *apply(whole, schedule, target)), sizes);
  const ir::Function plain = unit.around(graph::plain_kernel(small.stage));
  const ir::Function scheduled = unit.around(lower(small, schedule, *apply(small, schedule, target)));
  verify::Call call;
  for (const auto& [name, value] : bindings_of(plain, {{}, kSymbolicSize})) call.sizes[name] = value.to_integer();
  return doubt_about_function(plain, scheduled, call, options);
}

}  // namespace tir2cl::tune
