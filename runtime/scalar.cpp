#include "runtime/scalar.h"

#include <fmt/core.h>

#include <bit>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <limits>

#include "support/half.h"

namespace tir2cl::runtime {
namespace {

static_assert(std::endian::native == std::endian::little);

size_t spare_bits(DType dtype) { return 64 - 8 * byte_size(dtype); }

template <class Integer>
std::optional<Scalar> parse_integer(DType dtype, std::string_view text) {
  Integer value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  const Scalar scalar = Scalar::from_integer(dtype, static_cast<int64_t>(value));
  return static_cast<Integer>(scalar.to_integer()) == value ? std::optional(scalar) : std::nullopt;
}

}  // namespace

Scalar Scalar::from_integer(DType dtype, int64_t value) {
  if (is_float(dtype)) return from_double(dtype, static_cast<double>(value));
  if (dtype == DType::Bool) return {dtype, value != 0 ? 1U : 0U};
  return {dtype, static_cast<uint64_t>(value) << spare_bits(dtype) >> spare_bits(dtype)};
}

Scalar Scalar::from_double(DType dtype, double value) {
  if (dtype == DType::Float16) return {dtype, to_half_bits(value)};
  if (dtype == DType::Float32) return {dtype, std::bit_cast<uint32_t>(static_cast<float>(value))};
  if (dtype == DType::Float64) return {dtype, std::bit_cast<uint64_t>(value)};
  if (dtype == DType::Bool) return {dtype, value != 0 ? 1U : 0U};
  using Limits = std::numeric_limits<int64_t>;
  if (std::fabs(value) < 0x1p63) return from_integer(dtype, static_cast<int64_t>(value));
  return from_integer(dtype, value > 0 ? Limits::max() : Limits::min());
}

std::optional<Scalar> Scalar::parse(DType dtype, const std::string& text) {
  if (is_float(dtype)) {
    char* end = nullptr;
    const double value = std::strtod(text.c_str(), &end);
    const Scalar scalar = from_double(dtype, value);
    const bool overflowed = std::isfinite(value) && !std::isfinite(scalar.to_double());
    return text.empty() || *end != 0 || overflowed ? std::nullopt : std::optional(scalar);
  }
  if (dtype == DType::Bool && (text == "true" || text == "True")) return Scalar{dtype, 1};
  if (dtype == DType::Bool && (text == "false" || text == "False")) return Scalar{dtype, 0};
  return is_signed_integer(dtype) ? parse_integer<int64_t>(dtype, text) : parse_integer<uint64_t>(dtype, text);
}

int64_t Scalar::to_integer() const {
  if (is_float(dtype)) return static_cast<int64_t>(from_double(DType::Int64, to_double()).bits);
  if (is_signed_integer(dtype)) return static_cast<int64_t>(bits << spare_bits(dtype)) >> spare_bits(dtype);
  return static_cast<int64_t>(bits);
}

double Scalar::to_double() const {
  if (dtype == DType::Float16) return from_half_bits(static_cast<uint16_t>(bits));
  if (dtype == DType::Float32) return std::bit_cast<float>(static_cast<uint32_t>(bits));
  if (dtype == DType::Float64) return std::bit_cast<double>(bits);
  return is_signed_integer(dtype) ? static_cast<double>(to_integer()) : static_cast<double>(bits);
}

Scalar Scalar::cast(DType to) const {
  if (to == dtype) return *this;
  return is_float(dtype) || is_float(to) ? from_double(to, to_double()) : from_integer(to, to_integer());
}

std::string to_string(Scalar value) {
  if (value.dtype == DType::Bool) return value.bits != 0 ? "true" : "false";
  if (value.dtype == DType::Float16) return fmt::format("{:.5g}", value.to_double());
  if (value.dtype == DType::Float32) return fmt::format("{}", static_cast<float>(value.to_double()));
  if (value.dtype == DType::Float64) return fmt::format("{}", value.to_double());
  return is_signed_integer(value.dtype) ? std::to_string(value.to_integer()) : std::to_string(value.bits);
}

}  // namespace tir2cl::runtime
