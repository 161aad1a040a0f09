#pragma once

#include <span>
#include <string>
#include <string_view>

#include "driver/check/bench.h"
#include "driver/check/check.h"
#include "driver/check/diff.h"

/// Results as text. docs/checking.md describes the JSON.
namespace tir2cl::driver {

/// As in `passed`, `within rounding`.
std::string_view to_string(CheckResult::Status status);
std::string_view to_string(DiffResult::Verdict verdict);

/// As in `12.3 us` or `4.56 ms`.
std::string describe_time(double microseconds);
/// As in `1.52x faster (1.48 to 1.55; 812 us -> 534 us)`.
std::string describe(const tune::SpeedRatio& speed);
/// As in `NVIDIA CUDA: NVIDIA H100, driver 550.54`.
std::string describe(const DeviceName& device);

/// Indented lines that say how the outputs compared, and where a mismatch starts. Diagnostics are not among them.
std::string details(const CheckResult& result, const std::string& file);
std::string details(const DiffResult& result);
/// What the sanitiser says of the old side (0) or the new (1), and a note at each statement that makes the formulas
/// differ.
ir::Diagnostics diagnostics_of(const DiffResult& result, size_t side);
/// The outcome of the race, if there was one.
std::string speed_details(const DiffResult& result);
/// A table of the kernels.
std::string details(const BenchResult& result);

std::string to_json(std::span<const CheckResult> results);
std::string to_json(std::span<const DiffResult> results);
std::string to_json(std::span<const BenchResult> results);

/// One test suite named after `file`, with a case per function.
std::string to_junit(std::span<const CheckResult> results, const std::string& file);

/// The Trace Event format, which Perfetto opens. Each function has a track.
std::string to_trace(std::span<const BenchResult> results);

}  // namespace tir2cl::driver
