#include "verify/comparison/compare.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <stdexcept>
#include <vector>

#include "ir/intrinsic.h"
#include "ir/walk.h"
#include "runtime/plan/schedule.h"

namespace tir2cl::verify {
namespace {

using runtime::Scalar;
using runtime::Tensor;

constexpr size_t kSampleSize = 4096;
/// However long a sum is, no estimate of its rounding may hide more than this.
constexpr double kLargestEstimate = 0.08;
/// Two right results may lie this many typical errors apart. Among many elements some lie further, as the largest error
/// shows, unless that one is an outlier.
constexpr double kLeastMargin = 6;
constexpr double kMostMargin = 14;
constexpr double kLargestErrorMargin = 2.5;

int significand_bits(int bits) { return bits == 16 ? 11 : bits == 32 ? 24 : 53; }
int bits_of(runtime::DType dtype) { return static_cast<int>(runtime::byte_size(dtype)) * 8; }

/// The magnitudes of finite elements other than zero, from all over the tensor.
std::vector<double> sample_magnitudes(const Tensor& tensor) {
  constexpr size_t kPrime = 1'000'003;
  const size_t size = tensor.size();
  std::vector<double> magnitudes;
  for (size_t i = 0; i < std::min(size, kSampleSize); ++i) {
    const double value = tensor.get(size <= kSampleSize ? i : i * kPrime % size).to_double();
    if (std::isfinite(value) && value != 0) magnitudes.push_back(std::fabs(value));
  }
  return magnitudes;
}

double median(std::vector<double> values) {
  if (values.empty()) return 0;
  std::ranges::nth_element(values, values.begin() + static_cast<ptrdiff_t>(values.size() / 2));
  return values[values.size() / 2];
}

}  // namespace

double epsilon(int bits) { return std::ldexp(1, 1 - significand_bits(bits)); }

Rounding rounding_of(const ir::Function& function, double sum_length) {
  Rounding rounding{.sum_length = sum_length};
  ir::visit_exprs(function.body, [&](const ir::Expr& expr) {
    rounding.has_weights |= expr->memory && expr->memory->is_constant;
    if (!expr->type.is_float() || expr->op == ir::Op::Load) return;
    // OpenCL leaves the accuracy of `native_*` to the device, and about that of a half is usual.
    const bool is_native = expr->op == ir::Op::Call && expr->intrinsic->name.starts_with("native_");
    rounding.value_bits = std::min<int>(rounding.value_bits, is_native ? 16 : expr->type.bits);
    if (expr->op == ir::Op::Add || expr->op == ir::Op::Sub || expr->op == ir::Op::Atomic) {
      rounding.sum_bits = std::min<int>(rounding.sum_bits, expr->type.bits);
    }
  });
  return rounding;
}

Rounding rounding_of(const runtime::FunctionPlan& function, const runtime::Bindings& bindings) {
  constexpr double kUnknownSumLength = 256;
  const runtime::Schedule schedule = runtime::make_schedule(function, bindings);
  Rounding rounding;
  double outputs = 1;
  for (size_t i = 0; i < schedule.variables.size(); ++i) {
    const runtime::Variable& variable = *schedule.variables[i].variable;
    rounding.has_weights |= variable.is_constant;
    if (is_float(variable.dtype))
      rounding.sum_bits = rounding.value_bits = std::min(rounding.value_bits, bits_of(variable.dtype));
    if (i < function.params.size() && may_write(variable.access)) {
      outputs += static_cast<double>(byte_size(runtime::DType::UInt8, schedule.variables[i].shape));
    }
  }
  for (const runtime::ScheduledLaunch& launch : schedule.launches)
    rounding.sum_length += static_cast<double>(launch.flops) / 2 / outputs;
  if (rounding.sum_length == 0) rounding.sum_length = kUnknownSumLength;
  return rounding;
}

Tolerance default_tolerance(const Tensor& expected, const Rounding& rounding, bool from_small_integers,
                            const ToleranceOverrides& overrides) {
  if (!is_float(expected.dtype)) return {overrides.rtol.value_or(0), overrides.atol.value_or(0)};
  const int value_bits = std::min(rounding.value_bits, bits_of(expected.dtype));
  std::vector<double> magnitudes = sample_magnitudes(expected);
  const double exact_limit = std::ldexp(1, significand_bits(value_bits) - 1);
  const bool may_be_exact = from_small_integers && !(rounding.has_weights && value_bits > 16);
  const bool is_exact = may_be_exact && std::ranges::all_of(magnitudes, [&](double magnitude) {
                          return magnitude <= exact_limit && magnitude * 4 == std::floor(magnitude * 4);
                        });
  // OpenCL lets a maths function miss by up to 16 ulp, or 4 in half. Rounding errors in a sum add like a random walk.
  double rtol = (value_bits == 16 ? 4 : 16) * epsilon(value_bits);
  if (rounding.measured_error) {
    rtol += *rounding.measured_error;
  } else if (!is_exact) {
    const double walk = std::sqrt(rounding.sum_length) * epsilon(rounding.sum_bits);
    rtol = std::min(rtol + (rounding.sum_bits == 16 ? 3 : 6) * walk, kLargestEstimate);
  }

  // A result near zero may be what is left of terms as large as the others. The median ignores outliers.
  const double typical = is_exact && rounding.measured_error.value_or(0) == 0 ? 1 : median(std::move(magnitudes));
  // Devices may flush subnormal numbers to zero.
  const double smallest_normal = value_bits == 16 ? 0x1p-14 : 0x1p-126;
  return {overrides.rtol.value_or(rtol), overrides.atol.value_or(rtol * typical + smallest_normal)};
}

double measure_rounding(const Tensor& precise, const Tensor& rounded) {
  if (!is_float(rounded.dtype)) return 0;
  const double typical = median(sample_magnitudes(precise));
  double squares = 0;
  double largest = 0;
  size_t count = 0;
  for (size_t i = 0, size = rounded.size(); i < size; ++i) {
    const double value = precise.get(i).to_double();
    const double error = (rounded.get(i).to_double() - value) / (std::fabs(value) + typical);
    // The zeros after a ReLU say nothing of the error of the others.
    if (!std::isfinite(error) || value == 0) continue;
    squares += error * error;
    largest = std::max(largest, std::fabs(error));
    ++count;
  }
  const double usual = count == 0 ? 0 : std::sqrt(squares / static_cast<double>(count));
  return std::clamp(kLargestErrorMargin * largest, kLeastMargin * usual, kMostMargin * usual);
}

double share_of_nan(const Tensor& tensor) {
  constexpr size_t kSamples = 1021;
  size_t count = 0;
  for (size_t i = 0; i < kSamples && is_float(tensor.dtype) && !tensor.bytes.empty(); ++i)
    count += std::isnan(tensor.get(i * tensor.size() / kSamples).to_double()) ? 1 : 0;
  return static_cast<double>(count) / kSamples;
}

bool is_all_nan(const Tensor& tensor) {
  for (size_t i = 0, size = tensor.size(); i < size; ++i) {
    if (!std::isnan(tensor.get(i).to_double())) return false;
  }
  return tensor.size() > 0;
}

double distance(Scalar a, Scalar b) {
  if (!is_float(a.dtype)) {
    const bool is_less = is_signed_integer(a.dtype) ? a.to_integer() < b.to_integer() : a.bits < b.bits;
    const uint64_t difference = static_cast<uint64_t>(a.to_integer()) - static_cast<uint64_t>(b.to_integer());
    return static_cast<double>(is_less ? -difference : difference);
  }
  const double x = a.to_double();
  const double y = b.to_double();
  if (x == y || (std::isnan(x) && std::isnan(y))) return 0;
  return std::isfinite(x) && std::isfinite(y) ? std::fabs(x - y) : HUGE_VAL;
}

Comparison compare(const Tensor& expected, const Tensor& actual, Tolerance tolerance, std::span<const double> slack) {
  if (expected.dtype != actual.dtype || expected.size() != actual.size()) {
    throw std::invalid_argument("only tensors of one dtype and size can be compared");
  }
  Comparison result{.elements = expected.size(), .tolerance = tolerance};
  const size_t bytes = expected.bytes.size();
  if (bytes == 0 || std::memcmp(expected.bytes.data(), actual.bytes.data(), bytes) == 0) return result;
  std::pair<bool, double> worst_rank(false, -1);
  for (size_t i = 0; i < result.elements; ++i) {
    const Scalar want = expected.get(i);
    const Scalar got = actual.get(i);
    if (want == got) continue;
    const double value = want.to_double();
    if (std::isnan(value) && std::isnan(got.to_double())) continue;
    const double error = distance(want, got);
    const double allowed = tolerance.atol + (std::isfinite(value) ? tolerance.rtol * std::fabs(value) : 0) +
                           (slack.empty() ? 0 : slack[i]);
    ++result.unequal;
    result.wrong += error > allowed ? 1 : 0;
    if (const std::pair rank(error > allowed, error); rank > worst_rank) {
      worst_rank = rank;
      result.worst = i;
      result.expected = want;
      result.actual = got;
    }
  }
  return result;
}

}  // namespace tir2cl::verify
