#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "runtime/scalar.h"

namespace tir2cl::runtime {

using Shape = std::vector<int64_t>;

/// The most that one tensor, buffer or image may hold.
inline constexpr size_t kMaxTensorBytes = size_t{4} << 30;

/// Throws InputError for a negative extent, or more than `kMaxTensorBytes`.
size_t byte_size(DType dtype, std::span<const int64_t> shape);

/// As in `float16[1, 3, 224]`.
std::string describe(DType dtype, std::span<const int64_t> shape);

/// A contiguous row-major array that someone else owns.
struct TensorView {
  DType dtype = DType::Float32;
  std::span<const int64_t> shape;
  void* data = nullptr;

  std::span<std::byte> bytes() const { return {static_cast<std::byte*>(data), byte_size(dtype, shape)}; }
};

/// A contiguous row-major array on the host. A scalar has an empty shape.
struct Tensor {
  Tensor() = default;
  /// Holds zeros.
  Tensor(DType dtype, Shape shape);
  explicit Tensor(Scalar value);

  /// The number of elements.
  size_t size() const { return bytes.size() / byte_size(dtype); }
  Scalar get(size_t index) const;
  /// Converts `value` to the tensor's type.
  void set(size_t index, Scalar value);
  TensorView view() { return {dtype, shape, bytes.data()}; }
  /// Compares bit for bit.
  bool operator==(const Tensor&) const = default;

  DType dtype = DType::Float32;
  Shape shape{0};
  std::vector<std::byte> bytes;
};

/// Uniform values from `low` to `high`, both included for integers. A seed gives the same ones on every machine.
Tensor random_tensor(DType dtype, Shape shape, uint64_t seed, double low, double high);

/// Floats from -1 to 1, integers from 0 to 7, or either truth value.
Tensor random_tensor(DType dtype, Shape shape, uint64_t seed);

/// Values that show where nothing was written: NaN, true, or an integer with every byte 0x55.
Tensor poisoned_tensor(DType dtype, Shape shape);

}  // namespace tir2cl::runtime
