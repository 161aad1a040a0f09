#pragma once

#include <string>
#include <vector>

#include "driver/compile.h"
#include "schedule/planner.h"
#include "tune/records.h"

// Where a function's schedule comes from: its own text, the cost model, or a search.
namespace tir2cl::driver {

/// What the passes of codegen/ start from.
struct Prepared {
  ir::Function function;
  codegen::Options options;
};

/// Schedules the function anew if the level asks for that, or if it has no schedule. `chosen` is as for
/// `schedule_anew`. Throws ProgramError.
Prepared with_schedule(ir::Function function, const codegen::Context& context,
                       std::vector<schedule::StageSchedule>* chosen = nullptr);

/// The winner of a search in the place of `function`, with the options that it was timed with. Throws ProgramError.
Prepared with_winner(const std::string& winner, const ir::Function& function, const codegen::Options& options);

/// The record that serves a compile of the function with these options, or null.
const tune::Record* find_record(const tune::Records& records, const ir::Function& function,
                                const CompileOptions& options);

}  // namespace tir2cl::driver
