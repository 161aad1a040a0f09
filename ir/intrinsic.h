#pragma once

#include <span>
#include <string_view>

#include "ir/expr.h"

namespace tir2cl::ir {
namespace interpreter {
struct Operation;
}

/// A pure function. The table in intrinsic.cpp is the only place that describes one.
struct Intrinsic {
  enum Operands : uint8_t { Floats, Integers, Numbers };
  enum Result : uint8_t {
    /// The operands' type.
    Same,
    /// A bool for each lane.
    Predicate,
    /// The sum of the lanes' results, as one scalar.
    LaneSum,
  };

  /// TVM's name, as in `T.exp`; or for a built-in that only `T.call_extern` reaches, OpenCL's.
  std::string_view name;
  /// All operands have one type.
  int arity = 1;
  Operands operands = Floats;
  Result result = Same;
  /// The OpenCL built-in that takes and gives the same types. Empty where `expand` is set.
  std::string_view opencl;
  /// OpenCL has it only for operands of 32 bits.
  bool needs_32_bits = false;
  /// One lane's result, which the caller rounds or wraps to `type`, the operands' element type.
  double (*on_floats)(const double* args, Type type) = nullptr;
  int64_t (*on_integers)(const int64_t* args, Type type) = nullptr;
  /// Rewrites a call as other IR, for what OpenCL lacks.
  Expr (*expand)(const Exprs& args) = nullptr;
  /// Gives an operation that the interpreter applies to whole registers, in place of `on_integers`. Only the exact
  /// test's own intrinsics, which are not in the table, have one.
  interpreter::Operation (*on_registers)() = nullptr;
};

/// The type of a call whose operands have the type `operand`.
constexpr Type result_type(const Intrinsic& intrinsic, Type operand) {
  if (intrinsic.result == Intrinsic::Predicate) return kBool.with_lanes(operand.lanes);
  return intrinsic.result == Intrinsic::LaneSum ? operand.element() : operand;
}

std::span<const Intrinsic> intrinsics();

/// Looks up by `name`, then by `opencl`. Null if there is none.
const Intrinsic* find_intrinsic(std::string_view name);

}  // namespace tir2cl::ir
