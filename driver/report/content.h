#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "driver/adreno/mesa_compiler.h"
#include "driver/check/bench.h"
#include "driver/check/diff.h"
#include "driver/report/roofs.h"
#include "driver/report/tracing.h"
#include "driver/tune.h"

// All that a page shows. Where a part could not be had, a text says why.
namespace tir2cl::driver::html {

/// One version of a function.
struct Side {
  /// Has no function if the TIR did not compile.
  TracedProgram code;
  std::optional<BenchResult> times;
  std::string why_no_times;
  /// The symbolic sizes that it was timed with.
  std::map<std::string, int64_t> sizes;
  /// The lines of its source that `diff` points at.
  std::set<uint32_t> flagged_lines;
};

struct FunctionContent {
  std::string name;
  /// One for `bench`, and otherwise before and after. None for a layer of a model that `diff` examined on its own.
  std::vector<Side> sides;
  const DiffResult* difference = nullptr;
  /// What `diff` prints under its verdict.
  std::string details;
  const TuneResult* search = nullptr;
};

/// What Mesa's compiler makes of the kernels.
struct Registers {
  std::string mesa_version;
  int adreno_model = 0;
  /// By the text of a kernel.
  std::map<std::string, adreno::MachineCode> code;
  std::map<std::string, std::string> failures;
  /// Of the kernels that are in neither map.
  std::string why_missing;
};

struct Content {
  std::string command;
  /// The names of the inputs.
  std::vector<std::string> files;
  /// The flags that shaped the kernels.
  std::string options;
  std::string device;
  bool is_adreno = false;
  std::vector<FunctionContent> functions;
  /// How many more functions `diff` left out, since they compile to the same kernels.
  size_t unchanged = 0;
  /// What `bench` says of the callers of a dump's functions.
  std::string callers;
  std::optional<Roofs> roofs;
  std::string why_no_roofs;
  Registers registers;
};

/// The text of the page.
std::string to_html(const Content& content);

}  // namespace tir2cl::driver::html
