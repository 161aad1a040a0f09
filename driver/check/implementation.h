#pragma once

#include <optional>
#include <string>
#include <vector>

#include "driver/check/argument_file.h"
#include "driver/check/devices.h"
#include "driver/compile.h"
#include "runtime/function.h"

namespace tir2cl::driver {

/// What `check`, `diff` and `bench` work on: TIR, OpenCL kernels with their plan, or both.
struct Implementation {
  /// The TIR, if there is any, and what it parses to.
  Source source;
  std::vector<ir::Function> functions;
  ir::Diagnostics warnings;
  /// Kernels to run in place of compiling `functions`.
  std::optional<runtime::Program> kernels;
  CompileOptions options;
  /// Whether each device's own limits and features replace the target in `options`, or only lower its limits.
  bool targets_device = true;
  /// Whether built kernels go to the cache of binaries.
  bool cache = true;

  /// By default, the one beside the file.
  ArgumentFile arguments;

  /// Of the functions, or of the one that `options` names.
  std::vector<std::string> names() const;
  /// Null if there is no TIR for it.
  const ir::Function* find(const std::string& name) const;
  /// The parameters of a function.
  runtime::FunctionPlan params(const std::string& name) const;
  /// Those of each function in `names`.
  std::vector<runtime::FunctionPlan> signatures() const;

  /// `options`, with what `arguments` has for the function.
  verify::ReferenceOptions options_for(const std::string& name, const verify::ReferenceOptions& options) const;
  /// `options`, with the target that kernels for `device` are compiled for.
  CompileOptions compile_options(const runtime::DeviceInfo& device) const;

  /// One function's kernels and plan, for `device`. Throws CompileError.
  runtime::Program program(const std::string& name, const runtime::DeviceInfo& device) const;
  /// Also builds the kernels if no argument can change them, so that another thread can do that meanwhile.
  runtime::Function load(const std::string& name, const DevicePtr& device, const std::string& build_options = {}) const;

  /// The same for what `program` gave. Each buffer has guard zones.
  runtime::Function load(const runtime::Program& program, const DevicePtr& device,
                         const std::string& build_options = {}) const;
  /// As an application would load it: without guard zones, and so with its arena.
  runtime::Function load_as_shipped(const runtime::Program& program, const DevicePtr& device) const;

  /// Makes inputs whose sizes and integers suit the function, as far as its TIR shows, if there is any.
  verify::InputMaker inputs(const std::string& name, const verify::ReferenceOptions& options) const;

  /// Whether `device` computes the function's `float16` in `float`. NVIDIA's does so only for portable text.
  bool emulates_half(const runtime::FunctionPlan& function, const runtime::DeviceInfo& device) const;

  /// Calls `work`, and turns a fault that it finds in the TIR into a CompileError, which shows the line.
  template <class F>
  auto locating_errors(F work) const {
    try {
      return work();
    } catch (const ir::ProgramError& error) {
      throw CompileError(source, {error.diagnostic});
    }
  }
};

/// Throws CompileError.
Implementation from_tir(Source source, const CompileOptions& options = {});

/// A `.cl` file and the plan beside it. If `tir` is given, the kernels are said to implement it, and if there is no
/// plan they are launched as TVM would launch them: that suits the text of TVM's `get_source()`.
Implementation from_opencl(const std::string& path, std::optional<Source> tir = {}, const CompileOptions& options = {});

}  // namespace tir2cl::driver
