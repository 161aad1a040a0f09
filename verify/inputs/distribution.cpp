#include "verify/inputs/distribution.h"

#include <fmt/core.h>

#include <cmath>
#include <cstring>

#include "runtime/text.h"
#include "verify/inputs/inputs.h"

namespace tir2cl::verify {
namespace {

using runtime::DType;
using runtime::Scalar;
using runtime::Tensor;

constexpr double kLargestHalf = 65504;

}  // namespace

Scalar nearest(DType dtype, double value) {
  if (is_float(dtype)) {
    if (!std::isfinite(value)) return Scalar::from_double(dtype, value);
    const double largest = dtype == DType::Float16 ? kLargestHalf : std::numeric_limits<float>::max();
    return Scalar::from_double(dtype, std::clamp(value, -largest, largest));
  }
  const IntegerInputs range = range_of(dtype);
  if (value >= static_cast<double>(range.high)) return Scalar::from_integer(dtype, range.high);
  return Scalar::from_integer(dtype, value <= static_cast<double>(range.low) ? range.low : std::llround(value));
}

void Distribution::fill(Tensor& tensor, std::mt19937_64& random) const {
  // Drawing from a table is as good as drawing anew, and several times quicker.
  const size_t size = tensor.size();
  std::vector<Scalar> table(!choices.empty() ? choices.size() : std::min<size_t>(4 * size, 4096));
  for (size_t i = 0; i < table.size(); ++i)
    table[i] = nearest(tensor.dtype, !choices.empty() ? choices[i] : low + (high - low) * fraction(random));
  const size_t width = byte_size(tensor.dtype);
  if (table.size() == 1 && share == 1) {
    for (size_t i = 0; i < size; ++i) std::memcpy(&tensor.bytes[i * width], &table[0].bits, width);
    return;
  }
  const auto threshold = static_cast<uint64_t>(std::ldexp(share, 32));
  for (size_t i = 0; i < size; ++i) {
    const uint64_t bits = random();
    const bool is_drawn = (bits & UINT32_MAX) < threshold;
    const uint64_t value = is_drawn ? table[(bits >> 32) * table.size() >> 32].bits : 0;
    if (is_drawn || !keeps_others) std::memcpy(&tensor.bytes[i * width], &value, width);
  }
}

std::string Distribution::describe(DType dtype) const {
  const auto show = [&](double value) { return to_string(nearest(dtype, value)); };
  std::string text = choices.empty()       ? fmt::format("from {} to {}", show(low), show(high))
                     : choices.size() == 1 ? show(choices[0])
                                           : "one of " + runtime::join(choices, ", ", show);
  if (share == 1) return choices.size() == 1 ? text + " everywhere" : text;
  return fmt::format("{} in {:.2g}% of its elements, and {} in the others", text, share * 100,
                     keeps_others ? "as usual" : "0");
}

}  // namespace tir2cl::verify
