#pragma once

#include <optional>
#include <string>

#include "driver/report/content.h"

namespace tir2cl::driver::html {

/// Gathers what a page shows of one implementation's functions.
class SideMaker {
 public:
  /// Without a device, kernels are compiled for the implementation's target.
  SideMaker(Implementation implementation, DevicePtr device);

  /// The function's kernels, with their origins. Its winner is the given one, or else the one in the records.
  Side compile(const std::string& function, std::optional<Winner> winner = {}) const;

  /// Sets `side.times`, or says why that has failed. Cancelled is thrown on.
  void time(const std::string& function, const BenchOptions& options, const Monitor& monitor, Side& side);

  /// Sets `side.times` to a result that `bench` gave for these inputs.
  void take_times(BenchResult times, const verify::InputOptions& inputs, Side& side) const;

 private:
  TracedProgram trace_tir(const ir::Function& function, std::optional<Winner> winner) const;
  TracedProgram trace_opencl(const std::string& function) const;

  const Implementation implementation_;
  const DevicePtr device_;
  const CompileOptions options_;
  const SourceExcerpts source_;
  const tune::Records records_;
  /// The implementation again, with one function at a time and that function's kernels.
  Implementation timed_;
};

}  // namespace tir2cl::driver::html
