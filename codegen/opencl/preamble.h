#pragma once

#include <map>
#include <set>
#include <string>
#include <tuple>

#include "ir/expr.h"

namespace tir2cl::codegen {

/// How a kernel spells float16.
enum class HalfStyle : uint8_t {
  /// Through macros that use `half` where the device has `cl_khr_fp16`. Elsewhere they keep values in floats and round
  /// after each operation, which gives the same results.
  Portable,
  /// As plain `half`.
  Native,
  /// As `half`, for a compiler that has the type and its operators but no built-in function that takes it.
  NativeArithmetic,
};

/// What float16 needs that is spelt differently in each HalfStyle.
enum class HalfOp : uint8_t {
  Type,
  Round,
  Convert,
  ToFloat,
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
  explicit Preamble(HalfStyle style) : half_style(style) {}

  /// A vector of bools is a mask of ints, each 0 or -1.
  std::string type(ir::Type type);

  /// The name to call. It is empty where nothing needs doing, and for a load or a store that a subscript does.
  std::string half(HalfOp op, int lanes, bool is_shared = false);

  /// A function that gives the floored quotient or remainder of two scalars.
  std::string floor_division(ir::Op op, ir::Type type);

  /// A function that gives the quotient or remainder of an int by `divisor`, if both are from 0 to `2^bits - 1`.
  /// `bits` is at most 15.
  std::string small_division(ir::Op op, int64_t divisor, int bits);

  /// A function that updates a scalar atomically and gives its old value. Throws for a type that has none.
  std::string atomic(const ir::Expr& update, const std::string& address_space);

  std::string sampler();

  /// Has `definition` stand before the kernel, once for each name.
  void define(const std::string& name, const std::string& definition) { definitions_[name] = definition; }

  std::string text() const;

  const HalfStyle half_style;

 private:
  /// Each with its lanes, and whether it accesses shared memory.
  std::set<std::tuple<HalfOp, int, bool>> half_ops_;
  /// By the name that each defines. Extensions sort first.
  std::map<std::string, std::string> definitions_;
};

/// The `a` of `.sa`.
inline char lane_digit(int64_t lane) { return "0123456789abcdef"[lane]; }

/// The `4` of `float4`, and nothing for a scalar.
inline std::string lane_suffix(int lanes) { return lanes > 1 ? std::to_string(lanes) : ""; }

}  // namespace tir2cl::codegen
