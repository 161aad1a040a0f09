#include "runtime/tensor.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <random>

#include "runtime/text.h"
#include "support/error.h"
#include "support/memory.h"

namespace tir2cl::runtime {

size_t byte_size(DType dtype, std::span<const int64_t> shape) {
  if (std::any_of(shape.begin(), shape.end(), [](int64_t extent) { return extent < 0; })) {
    throw InputError(fmt::format("{} has a negative extent", describe(dtype, shape)));
  }
  if (std::find(shape.begin(), shape.end(), 0) != shape.end()) return 0;
  size_t bytes = byte_size(dtype);
  for (const int64_t extent : shape) {
    if (__builtin_mul_overflow(bytes, extent, &bytes) || bytes > kMaxTensorBytes) {
      throw InputError(
          fmt::format("{} is larger than the limit of {} GiB", describe(dtype, shape), kMaxTensorBytes >> 30));
    }
  }
  return bytes;
}

std::string describe(DType dtype, std::span<const int64_t> shape) {
  return fmt::format("{}[{}]", to_string(dtype), join_numbers(shape, ", "));
}

Tensor::Tensor(DType dtype, Shape shape) : dtype(dtype), shape(std::move(shape)) {
  const size_t size = byte_size(dtype, this->shape);
  require_memory(size);
  bytes.resize(size);
}

Tensor::Tensor(Scalar value) : Tensor(value.dtype, {}) { set(0, value); }

Scalar Tensor::get(size_t index) const {
  const size_t width = byte_size(dtype);
  Scalar value{dtype};
  std::memcpy(&value.bits, &bytes.at(index * width), width);
  return value;
}

void Tensor::set(size_t index, Scalar value) {
  const size_t width = byte_size(dtype);
  const uint64_t bits = value.cast(dtype).bits;
  std::memcpy(&bytes.at(index * width), &bits, width);
}

Tensor random_tensor(DType dtype, Shape shape, uint64_t seed, double low, double high) {
  Tensor tensor(dtype, std::move(shape));
  // The standard fixes this generator's output, but not that of its distributions.
  std::mt19937_64 generator(seed);
  const double span = high - low + (is_float(dtype) ? 0 : 1);
  for (size_t index = 0, size = tensor.size(); index < size; ++index) {
    const double value = low + span * (static_cast<double>(generator() >> 11) * 0x1p-53);
    tensor.set(index, Scalar::from_double(dtype, is_float(dtype) ? value : std::floor(value)));
  }
  return tensor;
}

Tensor random_tensor(DType dtype, Shape shape, uint64_t seed) {
  const double high = is_float(dtype) || dtype == DType::Bool ? 1 : 7;
  return random_tensor(dtype, std::move(shape), seed, is_float(dtype) ? -1 : 0, high);
}

Tensor poisoned_tensor(DType dtype, Shape shape) {
  Tensor tensor(dtype, std::move(shape));
  const uint8_t byte = is_float(dtype) ? 0xFF : dtype == DType::Bool ? 1 : 0x55;
  std::fill(tensor.bytes.begin(), tensor.bytes.end(), std::byte{byte});
  return tensor;
}

}  // namespace tir2cl::runtime
