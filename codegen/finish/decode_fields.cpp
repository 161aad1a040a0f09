// Turns a bit field of a quantised weight into a float without a shift or a conversion. The field stays where it is in
// its word, and an `or` adds the exponent at which the field's lowest bit is worth 1. Here the mask is 0xF0000 and the
// exponent 0x43000000, so the float is 128 plus the field. The subtraction that centres the weight removes the 128 too.
//
// Before:
//   T.Cast("float32", T.bitwise_and(T.shift_right(W[t], T.uint32(16)), T.uint32(15))) - T.float32(7.0)
// After:
//   T.reinterpret("float32", T.bitwise_or(T.bitwise_and(W[t], T.uint32(983040)), T.uint32(1124073472))) -
//       T.float32(135.0)
//
// Every step is exact. A GPU does the `and` and the `or` in one instruction, so a weight takes two in place of four.

#include <bit>
#include <cmath>

#include "codegen/finish/passes.h"
#include "ir/build.h"
#include "ir/walk.h"

namespace tir2cl::codegen {
namespace {

using namespace ir;

constexpr int kWordBits = 32;
constexpr int kFractionBits = 23;
constexpr int64_t kExponentBias = 127;
constexpr int kWidestField = 8;

/// The value of a constant, or of a broadcast one, that is a whole number.
std::optional<int64_t> whole_number(const Expr& expr) {
  if (expr->op == Op::Broadcast) return whole_number(expr->args[0]);
  if (expr->op != Op::Const || !expr->type.is_float()) return as_int(expr);
  const double value = expr->float_value;
  return std::abs(value) <= 1 << kWidestField && value == std::trunc(value) ? std::optional(std::llround(value))
                                                                            : std::nullopt;
}

/// `(word >> shift) % 2**bits + offset`.
struct Field {
  Expr word;
  int shift = 0;
  int bits = 0;
  int64_t offset = 0;
};

std::optional<Field> as_field(const Expr& expr) {
  const Type type = expr->type;
  if (type.bits != kWordBits || expr->args.empty()) return std::nullopt;
  // A negative value would not survive a cast to an unsigned type.
  if (expr->op == Op::Cast)
    return type.kind != Type::UInt && expr->args[0]->type.is_integer() ? as_field(expr->args[0]) : std::nullopt;
  const std::optional<int64_t> number = expr->args.size() == 2 ? whole_number(expr->args[1]) : std::nullopt;
  if (!number || std::abs(*number) > 1 << kWidestField) return std::nullopt;
  const Expr& operand = expr->args[0];
  if ((expr->op == Op::Add || expr->op == Op::Sub) && type.kind != Type::UInt) {
    std::optional<Field> field = as_field(operand);
    if (!field || field->offset != 0) return std::nullopt;
    field->offset = expr->op == Op::Add ? *number : -*number;
    return field;
  }
  if (expr->op != Op::BitAnd || *number < 1 || (*number & (*number + 1)) != 0) return std::nullopt;
  Field field{operand, 0, std::popcount(static_cast<uint64_t>(*number))};
  if (const auto shift = operand->op == Op::ShiftRight ? whole_number(operand->args[1]) : std::nullopt;
      shift && *shift >= 0 && *shift + field.bits <= kWordBits) {
    field.word = operand->args[0];
    field.shift = static_cast<int>(*shift);
  }
  return field;
}

Expr decoded(const Expr& factor) {
  const std::optional<Field> field = as_field(factor);
  if (!field || field->offset == 0) return factor;
  // The fields that lie above the fraction share one shift.
  const int window = kFractionBits / field->bits * field->bits;
  const int shift = field->shift + field->bits <= kFractionBits ? 0 : std::min(window, field->shift);
  const int position = field->shift - shift;
  const Expr word = shift == 0 ? field->word : binary(Op::ShiftRight, field->word, shift);
  const Expr fraction = binary(Op::BitAnd, word, ((int64_t{1} << field->bits) - 1) << position);
  const int exponent = kFractionBits - position;
  const Expr biased =
      reinterpret(factor->type, binary(Op::BitOr, fraction, (kExponentBias + exponent) << kFractionBits));
  return biased - float_constant(factor->type, std::ldexp(1.0, exponent) - static_cast<double>(field->offset));
}

}  // namespace

// Only a factor is rewritten. In a sum, a driver that reorders additions could round the field away.
Function decode_fields(Function function) {
  const auto in_products = [](const Expr& part) {
    return part->op == Op::Mul && part->type.element() == kFloat32 ? map_args(part, decoded) : part;
  };
  return map_kernels(std::move(function), [&](Kernel kernel, Location) {
    const auto is_packed = [](const Memory& memory) { return memory->type.is_integer(); };
    if (std::ranges::any_of(footprint(kernel.body).read, is_packed))
      kernel.body = map_exprs(kernel.body, [&](const Expr& expr) { return rewrite(expr, in_products); });
    return kernel;
  });
}

}  // namespace tir2cl::codegen
