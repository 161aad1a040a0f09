#pragma once

#include <bit>
#include <cmath>
#include <cstdint>

namespace tir2cl {

/// The IEEE binary16 value nearest to `value`, ties to even.
inline double round_to_half(double value) {
  constexpr double kOverflow = 65520;
  constexpr double kSmallestNormal = 0x1p-14;
  const double magnitude = std::fabs(value);
  if (!(magnitude < kOverflow)) return value * HUGE_VAL;
  // Adding a power of two that is 42 binades larger leaves exactly 11 significant bits.
  const auto binade = std::bit_cast<uint64_t>(std::fmax(magnitude, kSmallestNormal)) & (0x7FFULL << 52);
  const double shifter = std::bit_cast<double>(binade) * 0x1p42;
  return std::copysign((magnitude + shifter) - shifter, value);
}

inline uint16_t to_half_bits(double value) {
  const auto rounded = static_cast<float>(round_to_half(value));
  const uint32_t sign = std::signbit(rounded) ? 0x8000 : 0;
  if (std::isnan(rounded)) return sign | 0x7E00;
  if (std::isinf(rounded)) return sign | 0x7C00;
  return sign | (std::bit_cast<uint32_t>(std::fabs(rounded) * 0x1p-112F) >> 13);
}

inline float from_half_bits(uint16_t bits) {
  const uint32_t rest = (bits & 0x7FFFU) << 13;
  const float magnitude =
      (bits & 0x7C00) == 0x7C00 ? std::bit_cast<float>(rest | 0x7F800000) : std::bit_cast<float>(rest) * 0x1p112F;
  return (bits & 0x8000) != 0 ? -magnitude : magnitude;
}

}  // namespace tir2cl
