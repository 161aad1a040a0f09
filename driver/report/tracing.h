#pragma once

#include <cstdint>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "driver/report/excerpts.h"
#include "tune/task.h"

namespace tir2cl::driver::html {

/// Where one kernel came from.
struct KernelTrace {
  /// The lines of the source that it implements, and the functions that hold them.
  std::set<uint32_t> source_lines;
  std::vector<ExcerptPtr> source;
  /// The TIR that it was compiled from, if the cost model or a search gave it a new schedule.
  ExcerptPtr scheduled;
  /// For each line of its OpenCL, a line of `scheduled` if there is that, and otherwise of the source; or 0.
  std::vector<uint32_t> origins;
  /// The actions of each stage that it computes.
  std::vector<std::string> schedules;
  /// What `--explain` says of its lines.
  std::vector<std::string> notes;
};

struct TracedProgram {
  /// One function, with the kernels that `compile` gives it.
  runtime::Program program;
  /// In the order of the program's kernels.
  std::vector<KernelTrace> kernels;
};

/// A search's result, as `tune::Outcome` has it. Empty TIR stands for the plain compile.
struct Winner {
  std::string tir;
  std::span<const tune::ScheduledKernel> schedules = {};
};

/// Compiles one function of `source`, and follows each line through the passes. Throws ProgramError.
TracedProgram trace(const ir::Function& function, const SourceExcerpts& source, const CompileOptions& options,
                    const Winner& winner);

}  // namespace tir2cl::driver::html
