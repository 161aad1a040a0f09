#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace tir2cl::ir {

/// A scalar or a short vector. A `bool` takes 8 bits in memory.
struct Type {
  enum Kind : uint8_t { Int, UInt, Float, Bool };
  Kind kind = Int;
  uint8_t bits = 32;
  uint8_t lanes = 1;

  bool operator==(const Type&) const = default;
  constexpr bool is_float() const { return kind == Float; }
  constexpr bool is_half() const { return kind == Float && bits == 16; }
  constexpr bool is_integer() const { return kind == Int || kind == UInt; }
  constexpr bool is_bool() const { return kind == Bool; }
  constexpr bool is_vector() const { return lanes > 1; }
  constexpr Type with_lanes(int count) const { return {kind, bits, static_cast<uint8_t>(count)}; }
  constexpr Type element() const { return with_lanes(1); }
  constexpr int bytes() const { return bits / 8 * lanes; }
};

inline constexpr Type kBool{Type::Bool, 8};
inline constexpr Type kInt8{Type::Int, 8};
inline constexpr Type kInt32{Type::Int, 32};
inline constexpr Type kInt64{Type::Int, 64};
inline constexpr Type kUInt32{Type::UInt, 32};
inline constexpr Type kFloat16{Type::Float, 16};
inline constexpr Type kFloat32{Type::Float, 32};
inline constexpr Type kFloat64{Type::Float, 64};

/// Whether OpenCL has vectors of this length.
constexpr bool is_vector_length(int64_t lanes) { return (lanes >= 2 && lanes <= 4) || lanes == 8 || lanes == 16; }

/// TVM's spelling, as in `float16x4`.
std::string to_string(Type type);

/// Reads TVM's spelling. Gives nothing for a type that OpenCL cannot hold.
std::optional<Type> parse_type(std::string_view text);

/// `value` cut to the width of an integer or boolean type, then extended by the type's signedness.
constexpr int64_t wrap(Type type, int64_t value) {
  if (type.is_bool()) return value != 0 ? 1 : 0;
  const int spare = 64 - type.bits;
  const uint64_t top = static_cast<uint64_t>(value) << spare;
  return type.kind == Type::Int ? static_cast<int64_t>(top) >> spare : static_cast<int64_t>(top >> spare);
}

/// `value` rounded to the precision of a float type.
double round_to(Type type, double value);

}  // namespace tir2cl::ir
