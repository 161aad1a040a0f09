#include "tune/testbed.h"

#include <algorithm>

#include "codegen/pipeline.h"
#include "ir/print/printer.h"
#include "ir/walk.h"
#include "schedule/planner.h"
#include "tune/records.h"
#include "tune/timing.h"
#include "verify/comparison/interpret.h"

namespace tir2cl::tune {
namespace {

/// Indices that come from memory are drawn from 0 to this, which suits most tables.
constexpr int64_t kLargestIndex = 15;

double sum_length(const KernelUnit& unit, const schedule::Sizes& sizes) {
  constexpr double kUnknown = 1024;
  if (unit.stage == nullptr) return kUnknown;
  double total = 0;
  for (const graph::Reduction& reduction : unit.stage->reductions) {
    double terms = 1;
    for (const graph::Axis& axis : reduction.axes) terms *= static_cast<double>(sizes.evaluate(axis.extent));
    total += terms;
  }
  return total;
}

}  // namespace

runtime::Program Toolchain::generate(ir::Function function) const {
  ir::Diagnostics ignored;
  runtime::Program program = codegen::generate(std::move(function), {{.target = target}, ignored}).program;
  program.plan.build_options = build_options;
  return program;
}

runtime::Program Toolchain::generate(const KernelUnit& unit, ir::Stmt kernel) const {
  return generate(tuned_function(to_string(schedule::tidy(unit.around(std::move(kernel)), target)), unit.shell));
}

runtime::Bindings bindings_of(const ir::Function& function, const schedule::Sizes& sizes) {
  std::vector<ir::Var> vars = function.sizes;
  for (const ir::Parameter& parameter : function.parameters) {
    const auto* var = std::get_if<ir::Var>(&parameter);
    if (var != nullptr && (*var)->type.is_integer()) vars.push_back(*var);
  }
  runtime::Bindings bindings;
  for (const ir::Var& var : vars)
    bindings[var->name] = runtime::Scalar::from_integer(runtime::DType::Int64, sizes.evaluate(ir::ref(var)));
  return bindings;
}

verify::Tensors run(runtime::Function& function, const runtime::Arguments& arguments, std::mutex& turn) {
  function.load(arguments);
  {
    const std::lock_guard lock(turn);
    function.launch();
  }
  verify::Tensors actual = arguments.tensors;
  for (size_t i = 0; i < actual.size(); ++i) {
    const runtime::Variable& param = function.plan().params[i];
    if (param.memory != runtime::MemoryKind::Scalar && may_write(param.access)) function.read(i, actual[i].bytes);
  }
  return actual;
}

Testbed::Testbed(const KernelUnit& unit, const std::vector<schedule::Sizes>& typical, uint64_t seed, std::mutex& turn)
    : turn_(turn) {
  const std::vector<schedule::Sizes> sizes = unit.stage != nullptr ? sizes_for(*unit.stage, typical) : typical;
  trials_.resize(sizes.size());
  const ir::Function baseline = unit.around(unit.baseline());
  rounding_ = verify::rounding_of(baseline, sum_length(unit, sizes.back()));
  // With other inputs, a wrong sum of halves could pass for rounding.
  if (rounding_.has_half_sums()) floats_ = verify::FloatInputs::SmallIntegers;
  const verify::ParamSet steering = verify::ExactTest(baseline, baseline).concrete();
  for (const schedule::Sizes& each : sizes) {
    verify::InputMaker& inputs = inputs_.emplace_back(
        verify::signature_of(baseline), verify::InputOptions{.sizes = bindings_of(baseline, each), .seed = seed});
    for (size_t i = 0; i < baseline.parameters.size(); ++i) {
      if (!steering.contains(i) || !std::holds_alternative<ir::Memory>(baseline.parameters[i])) continue;
      data_steers_ = true;
      inputs.set_integers(i, {0, std::get<ir::Memory>(baseline.parameters[i])->type.is_bool() ? 1 : kLargestIndex});
    }
  }
}

const runtime::Arguments& Testbed::arguments(size_t which) {
  std::call_once(has_arguments_, [&] {
    for (size_t i = 0; i < trials_.size(); ++i) trials_[i].arguments = inputs_[i].make(floats_);
  });
  return trials_[which].arguments;
}

std::vector<double> Testbed::time(runtime::Function& candidate) {
  std::vector<double> times;
  for (size_t which = 0; which < trials_.size(); ++which) {
    // A GPU takes as long over any values, so the upload can be spared. A processor is slow on subnormal ones.
    if (candidate.device().info().is_gpu && !data_steers_) {
      // Large tensors take longer to make up than a kernel takes to build, so they are made only with scalars to draw.
      const auto& params = inputs_[which].signature().params;
      const bool has_scalars = std::ranges::count(params, runtime::MemoryKind::Scalar, &runtime::Variable::memory) > 0;
      candidate.prepare(has_scalars ? arguments(which).bindings : inputs_[which].options().sizes);
    } else {
      candidate.load(arguments(which));
    }
    const std::lock_guard lock(turn_);
    times.push_back(quick_time(candidate));
  }
  return times;
}

bool Testbed::check(runtime::Function& candidate) {
  for (size_t which = 0; which < trials_.size(); ++which) {
    verify::Tensors actual = run(candidate, arguments(which), turn_);
    verify::Tensors& expected = trials_[which].expected;
    if (const std::lock_guard lock(expecting_); expected.empty()) {
      expected = std::move(actual);
      continue;
    }
    if (!all_passed(verify::compare_params(inputs_[which].signature(), expected, actual, floats_, rounding_, {})))
      return false;
  }
  return true;
}

}  // namespace tir2cl::tune
