#pragma once

#include "codegen/options.h"
#include "schedule/estimator.h"

namespace tir2cl::schedule {

/// Raises a function, and gives its graph with the stages that the passes of choosing.h pick. Below `-O3`, they only
/// fuse and split. Launches that were not raised are regrouped as at `-O2`, and each gets a note that says why.
graph::Graph prepare_graph(const ir::Function& function, const std::vector<Sizes>& sizes,
                           const codegen::Context& context, Measure measure = {});

/// Simplifies the indices of a function that has scheduled kernels, and names its repeated values for people to read.
ir::Function tidy(ir::Function function, const codegen::Target& target);

/// Whether `-O3` was asked for, or the function has no schedule of its own.
bool needs_schedule(const ir::Function& function, const codegen::Options& options);

/// How one stage was scheduled.
struct StageSchedule {
  /// The stage's first output, and its line.
  ir::Memory tensor;
  uint32_t line = 0;
  /// As a list of actions.
  std::string text;
};

/// `-O3`: the function with each stage scheduled by the cost model alone. Throws ProgramError.
/// If `chosen` is given, it takes the stages' schedules in order, and no note repeats them.
ir::Function schedule_anew(const ir::Function& function, const codegen::Context& context,
                           std::vector<StageSchedule>* chosen = nullptr);

/// About how long one call of the function will take once it is scheduled, by a brief search.
double expected_microseconds(const ir::Function& function, const std::vector<Sizes>& sizes,
                             const codegen::Target& target);

}  // namespace tir2cl::schedule
