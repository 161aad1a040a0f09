#pragma once

#include <string>

#include "codegen/options.h"
#include "ir/stmt.h"

namespace tir2cl::codegen {

/// The OpenCL C of a legalised kernel whose name and arguments are set. It compiles on its own, with no options.
std::string print_opencl(const ir::Kernel& kernel, const Options& options);

/// The type in which a scalar argument is passed.
constexpr ir::Type passed_as(ir::Type type) {
  return type.is_half() ? ir::kFloat32 : type.is_bool() ? ir::kInt32 : type;
}

/// Text that is the same for two kernels if they differ only in names.
std::string print_anonymously(ir::Kernel kernel, const Options& options);

}  // namespace tir2cl::codegen
