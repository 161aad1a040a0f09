#pragma once

#include <map>
#include <set>
#include <string>

#include "ir/expr.h"

namespace tir2cl::codegen {

/// What float16 needs that is spelt differently with and without `cl_khr_fp16`.
enum class HalfOp : uint8_t {
  Type,
  Round,
  Convert,
  FromDouble,
  Mask,
  ToBits,
  FromBits,
  Load,
  LoadAligned,
  Store,
  StoreAligned,
  ReadImage,
  WriteImage
};

/// Spells types and helpers for one kernel, and gathers the text that must stand before it.
class Preamble {
 public:
  /// Without `native_half`, float16 goes through macros that use `half` where the device has it. Elsewhere they keep
  /// values in floats and round after each operation, which gives the same results.
  explicit Preamble(bool native_half) : native_half_(native_half) {}

  /// A vector of bools is a mask of ints, each 0 or -1.
  std::string type(ir::Type type);

  /// The name to call, or an empty one where nothing needs doing.
  std::string half(HalfOp op, int lanes);

  /// A function that gives the floored quotient or remainder of two scalars.
  std::string floor_division(ir::Op op, ir::Type type);

  /// A function that updates a scalar atomically and gives its old value. Throws for a type that has none.
  std::string atomic(const ir::Expr& update, const std::string& address_space);

  std::string sampler();

  std::string text() const;

 private:
  bool native_half_;
  std::set<std::pair<HalfOp, int>> half_ops_;
  /// By the name that each defines. Extensions sort first.
  std::map<std::string, std::string> definitions_;
};

/// The `4` of `float4`, and nothing for a scalar.
inline std::string lane_suffix(int lanes) { return lanes > 1 ? std::to_string(lanes) : ""; }

}  // namespace tir2cl::codegen
