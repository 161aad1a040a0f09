#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace tir2cl::runtime {

/// An element type. A `bool` takes one byte.
enum class DType : uint8_t {
  Bool,
  Int8,
  Int16,
  Int32,
  Int64,
  UInt8,
  UInt16,
  UInt32,
  UInt64,
  Float16,
  Float32,
  Float64,
};

/// The spelling that TVM and NumPy share, as in `float16`.
std::string_view to_string(DType dtype);
std::optional<DType> parse_dtype(std::string_view text);
size_t byte_size(DType dtype);
constexpr bool is_float(DType dtype) { return dtype >= DType::Float16; }
constexpr bool is_signed_integer(DType dtype) { return dtype >= DType::Int8 && dtype <= DType::Int64; }

/// One value, as it lies in memory. Hosts and devices are little-endian.
struct Scalar {
  DType dtype = DType::Int64;
  /// The value's bytes, with zeros above them.
  uint64_t bits = 0;

  /// An integer type wraps, and a float type rounds to nearest.
  static Scalar from_integer(DType dtype, int64_t value);
  /// An integer type truncates, saturates at 64 bits and then wraps.
  static Scalar from_double(DType dtype, double value);
  /// Reads a literal such as `-3`, `0.5` or `true`. Gives nothing unless the type can hold it.
  static std::optional<Scalar> parse(DType dtype, const std::string& text);

  int64_t to_integer() const;
  double to_double() const;
  Scalar cast(DType to) const;
  bool operator==(const Scalar&) const = default;
};

std::string to_string(Scalar value);

}  // namespace tir2cl::runtime
