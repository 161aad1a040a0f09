#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "runtime/tensor.h"

namespace tir2cl::runtime {

/// NumPy's limit on the axes of an array, which also keeps a header within version 1's 16-bit length.
inline constexpr size_t kMaxRank = 64;
inline constexpr size_t kMaxNpyHeaderBytes = size_t{1} << 16;

/// Reads NumPy's format, versions 1 to 3, in either byte order and in C or Fortran order. Throws InputError.
Tensor parse_npy(std::string_view bytes);

/// What the header of a `.npy` file says.
struct NpyHeader {
  DType dtype = DType::Float32;
  bool big_endian = false;
  bool fortran_order = false;
  Shape shape;
  /// Where the elements begin in the file.
  size_t offset = 0;
};

/// Reads the header, for which the start of the file is enough. Throws InputError.
NpyHeader parse_npy_header(std::string_view bytes);

/// Reads a file as `parse_npy` does, and names it in any error.
Tensor load_npy(const std::filesystem::path& path);

/// The bytes of a `.npy` file.
std::string to_npy(const Tensor& tensor);

}  // namespace tir2cl::runtime
