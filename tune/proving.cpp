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

/// The workload's axis at `position`, as its stage has it.
graph::Axis& axis_at(graph::Stage& stage, size_t position) {
  std::vector<graph::Axis>* axes = &stage.axes;
  for (size_t next = 0; position >= axes->size(); axes = &stage.reductions[next++].axes) position -= axes->size();
  return (*axes)[position];
}

/// Shortens each axis as far as the schedule stays valid and the same factors have tails. Two steps and the tail are
/// enough unless the axis is fused: `fuse x y; split x 3` divides 7 x 9 points evenly, but not 7 x 2.
schedule::Workload shrunk(schedule::Workload workload, const schedule::Schedule& schedule, const schedule::Sizes& sizes,
                          const codegen::Target& target) {
  const std::vector<schedule::Counter> factors = apply(workload, schedule, target).value().factors;
  const auto has_same_tails = [&](const schedule::Workload& other) {
    const std::optional<schedule::Nest> nest = apply(other, schedule, target);
    constexpr auto kTail = &schedule::Counter::has_tail;
    return nest && std::ranges::equal(nest->factors, factors, {}, kTail, kTail);
  };
  for (size_t position = 0; position < workload.axes.size(); ++position) {
    int64_t step = 1;
    for (const schedule::Counter& factor : factors)
      step *= std::ranges::count(factor.runs, position, &schedule::Run::axis) > 0 ? factor.extent : 1;
    graph::Stage stage = workload.stage;
    graph::Axis& axis = axis_at(stage, position);
    const int64_t whole = as_int(axis.extent).value_or(0);
    for (int64_t extent = kWholeSteps * step + whole % step; extent < whole; extent += step) {
      axis.extent = constant(axis.extent->type, extent);
      if (auto shorter = analyse(stage, sizes); shorter && has_same_tails(*shorter)) {
        workload = std::move(*shorter);
        break;
      }
    }
  }
  return workload;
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
  const schedule::Workload small = shrunk(analyse(*unit.stage, sizes).value(), schedule, sizes, target);
  const ir::Function plain = unit.around(graph::plain_kernel(small.stage));
  const ir::Function scheduled = unit.around(lower(small, schedule, apply(small, schedule, target).value()));
  verify::Call call;
  for (const auto& [name, value] : bindings_of(plain, {{}, kSymbolicSize})) call.sizes[name] = value.to_integer();
  return doubt_about_function(plain, scheduled, call, options);
}

}  // namespace tir2cl::tune
