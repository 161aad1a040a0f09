#pragma once

#include <span>
#include <string>
#include <vector>

#include "driver/check/report.h"

// Reporting on a folder, whose functions were read as one text.
namespace tir2cl::driver {

/// The results, with each line counted in its function's own file.
std::vector<CheckResult> with_own_lines(std::vector<CheckResult> results, const Source& source);
std::vector<DiffResult> with_own_lines(std::vector<DiffResult> results, const Source& before, const Source& after);
std::vector<BenchResult> with_own_lines(std::vector<BenchResult> results, const Source& source);

/// `details`, with the function's own file and lines.
std::string details(const CheckResult& result, const Source& source);

/// A line for each caller that `arguments` has counts for, with its kernel time and the function that takes most.
std::string describe_callers(std::span<const BenchResult> results, const ArgumentFile& arguments);

}  // namespace tir2cl::driver
