#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "runtime/tensor.h"

namespace tir2cl::runtime {

/// Reads NumPy's format, versions 1 to 3, in either byte order and in C or Fortran order. Throws InputError.
Tensor parse_npy(std::string_view bytes);

/// Reads a file likewise, and names it in any error.
Tensor load_npy(const std::filesystem::path& path);

/// The bytes of a `.npy` file.
std::string to_npy(const Tensor& tensor);

}  // namespace tir2cl::runtime
