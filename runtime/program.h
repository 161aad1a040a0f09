#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/plan/plan.h"

namespace tir2cl::runtime {

/// One kernel's OpenCL C, without its delimiter line. It compiles on its own.
struct KernelSource {
  std::string name;
  std::string source;
  bool operator==(const KernelSource&) const = default;
};

/// What a compilation gives and the runtime takes.
struct Program {
  std::vector<KernelSource> kernels;
  Plan plan;
  /// The `.cl` file that the kernels were read from, if any, so that a build log can point into it.
  std::filesystem::path origin = {};
  /// Whether the kernels also suit TVM's own launches, and so may run without this plan.
  bool keeps_launches = false;
};

/// Each kernel after its `// Function: NAME` line.
/// Throws InputError if a name is no identifier or a source holds that delimiter, since TVM would split there.
std::string join_kernels(const std::vector<KernelSource>& kernels);

/// Gives the plan of a new compilation the id that `source_text` writes into the `.cl` file.
void assign_id(Program& program);

/// The text of a `.cl` file: the joined kernels, with a second line that ties them to their plan.
std::string source_text(const Program& program);

/// Whether the text of a `.cl` file says that its kernels are only right with their own plan.
bool needs_own_plan(std::string_view text);

/// Splits at each line that starts with the delimiter. As in TVM, text before the first one belongs to no kernel.
/// Throws InputError for a name that is no identifier, or that appears twice with different sources.
std::vector<KernelSource> split_kernels(std::string_view text);

/// Throws InputError if there is no such kernel.
const KernelSource& find_kernel(const std::vector<KernelSource>& kernels, std::string_view name);

/// The kernels that the plan's functions launch, each once, in the order of first use.
std::vector<KernelSource> launched_kernels(const Program& program);

/// `out.plan.json` for `out.cl`.
std::filesystem::path plan_path(const std::filesystem::path& source_path);

/// Reads a `.cl` file and the plan beside it. Throws InputError, also if the two come from different compilations.
Program load_program(const std::filesystem::path& source_path);

}  // namespace tir2cl::runtime
