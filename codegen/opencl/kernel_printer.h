#pragma once

#include <string>
#include <vector>

#include "codegen/options.h"
#include "ir/stmt.h"

namespace tir2cl::codegen {

struct PrintedKernel {
  /// OpenCL C, which compiles on its own, with no options.
  std::string text;
  /// For each line of the text, the line of the statement that it was printed for, or 0.
  std::vector<uint32_t> origins;
};

/// Prints a legalised kernel whose name and arguments are set. `location` is the origin of its signature.
PrintedKernel print_opencl(const ir::Kernel& kernel, const Options& options, ir::Location location = {});

/// The type in which a scalar argument is passed.
constexpr ir::Type passed_as(ir::Type type) {
  return type.is_half() ? ir::kFloat32 : type.is_bool() ? ir::kInt32 : type;
}

/// Text that is the same for two kernels if they differ only in names.
std::string print_anonymously(ir::Kernel kernel, const Options& options);

}  // namespace tir2cl::codegen
