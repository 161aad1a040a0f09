#pragma once

#include <array>
#include <string>
#include <vector>

#include "codegen/options.h"
#include "driver/saving.h"
#include "ir/stmt.h"
#include "runtime/program.h"
#include "runtime/tvm_module.h"
#include "support/file.h"
#include "support/monitor.h"

namespace tir2cl::driver {

/// Printed TIR, and what messages call it.
struct Source {
  std::string name;
  std::string text;
};

/// Reads a file, a folder of them, or standard input for `-`.
Source read_source(const std::string& path);

/// The faults of a source. `what()` has them as the user reads them, without colour.
struct CompileError : InputError {
  CompileError(const Source& source, ir::Diagnostics diagnostics);
  /// Errors, and the warnings that came with them.
  ir::Diagnostics diagnostics;
  /// `what()` for a terminal.
  std::string coloured;
};

struct CompileOptions {
  codegen::Options codegen;
  /// The one function wanted. Empty: all of them.
  std::string function;
  /// For the driver's compiler; recorded in the plan.
  std::string build_options;
  /// If set, a file of tuning records, whose winners replace the functions that they were found for.
  std::filesystem::path records;
  /// The names or positions of parameters that are the same in every call.
  std::vector<std::string> constants = {};
  /// Takes the TIR functions of a module, and not its Relax functions. `keep_launches` implies it.
  bool tir_only = false;
};

/// The `build_options` of a function's tuning record. A winner in `float16` must not serve a compile in `float32`.
inline std::string recorded_options(const CompileOptions& options) {
  return options.build_options + (options.codegen.float16 ? " --float16" : "");
}

struct Compiled {
  runtime::Program program;
  /// As the front end gave them, in the order of the plan's functions.
  std::vector<ir::Function> functions;
  /// TVM's metadata, in the order of the program's kernels.
  std::vector<runtime::TvmKernelInfo> tvm_kernels;
  /// Warnings and notes, for `ir::render`.
  ir::Diagnostics diagnostics;
};

/// The entry points of `source`, or the one that the options name. Appends warnings, and throws CompileError.
std::vector<ir::Function> parse(const Source& source, const CompileOptions& options, ir::Diagnostics& warnings);

/// Compiles the functions in parallel. Throws CompileError.
Compiled compile(const Source& source, const CompileOptions& options = {}, const Monitor& monitor = {});

/// The same for functions that were parsed from `source` already.
Compiled compile(const Source& source, std::vector<ir::Function> functions, const CompileOptions& options,
                 const Monitor& monitor = {});

/// The same, but each function for which `winners` has TIR is compiled from that text, as it was timed.
Compiled compile_tuned(const Source& source, std::vector<ir::Function> functions,
                       const std::vector<std::string>& winners, const CompileOptions& options,
                       const Monitor& monitor = {});

/// The points of the pipeline that can be looked at. All but `graph` are functions.
inline constexpr std::array<std::string_view, 6> kStages{"parsed",  "graph",     "scheduled",
                                                         "lowered", "optimized", "final"};

/// A function at one of `kStages`, scheduled anew if the level asks for that or it has no schedule. Throws
/// ProgramError.
ir::Function advance_to(std::string_view stage, ir::Function function, const codegen::Context& context);

/// The functions as text at one of `kStages`. Appends warnings, and throws CompileError.
std::string dump_ir(const Source& source, const CompileOptions& options, const std::string& stage,
                    ir::Diagnostics& warnings);

/// For `save_files`: the `.cl` file at `path`, and the plan and TVM's metadata beside it.
std::vector<SavedFile> output_files(const Compiled& compiled, const std::filesystem::path& path);

/// The parameters as a plan has them, without compiling. Its temporaries and steps are empty.
runtime::FunctionPlan signature(const ir::Function& function);

}  // namespace tir2cl::driver
