#pragma once

#include <array>
#include <set>
#include <string>
#include <string_view>

#include "codegen/options.h"
#include "ir/stmt.h"
#include "runtime/program.h"
#include "runtime/tvm_module.h"

/// From the front end's IR to kernels and a plan. All of these throw ProgramError, and need a `parallel_for` stack.
namespace tir2cl::codegen {

/// Gives kernels with flat indices, vector statements and no virtual threads, whose loops are intact.
ir::Function lower(ir::Function function, const Context& context);

/// Changes which kernels there are and how they are launched, as far as the level allows.
ir::Function optimize(ir::Function function, const Context& context);

/// Unrolls, guards and synchronises the kernels, and brings them to the form that the printer takes.
ir::Function finish(ir::Function function, const Context& context);

struct Generated {
  /// Its plan has one function.
  runtime::Program program;
  std::vector<runtime::TvmKernelInfo> tvm_kernels;
  /// For each line of each kernel, the line of the statement that it came from, or 0.
  std::vector<std::vector<uint32_t>> origins;
};

/// Prints a finished function, with kernel names other than those in `taken`.
Generated emit(ir::Function function, const Options& options, const std::set<std::string>& taken = {});

/// All four steps.
Generated generate(ir::Function function, const Context& context, const std::set<std::string>& taken = {});

/// The names of a function as parsed, and after each of the first three steps.
inline constexpr std::array<std::string_view, 4> kStages{"parsed", "lowered", "optimized", "final"};

/// The function at one of `kStages`, in a form that can be printed as TIR and interpreted. So unlike `finish`, this
/// never uses sub-group operations.
ir::Function advance_to(std::string_view stage, ir::Function function, const Context& context);

}  // namespace tir2cl::codegen
