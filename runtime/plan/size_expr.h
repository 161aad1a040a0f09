#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "runtime/scalar.h"

namespace tir2cl::runtime {

/// The values of symbolic sizes, scalar parameters and host variables, by name.
using Bindings = std::map<std::string, Scalar, std::less<>>;

/// Integer arithmetic that the host does, in 64 bits. A comparison gives 0 or 1.
/// `Div` and `Mod` truncate. `And`, `Or` and `Select` (condition, then, else) evaluate only what they need.
struct SizeExpr {
  // clang-format off
  enum Op : uint8_t {
    Number, Name,
    Add, Sub, Mul, FloorDiv, FloorMod, Div, Mod, Min, Max, Shl, Shr, BitAnd, BitOr, BitXor,
    Eq, Ne, Lt, Le, Gt, Ge, And, Or, Not, Select,
    /// The least k with 2^k >= the operand. Sorts and scans count their passes with it.
    CeilLog2,
  };
  // clang-format on

  SizeExpr(int64_t number = 0) : number(number) {}
  explicit SizeExpr(std::string name) : op(Name), name(std::move(name)) {}
  SizeExpr(Op op, std::vector<SizeExpr> operands) : op(op), operands(std::move(operands)) {}
  bool operator==(const SizeExpr&) const = default;

  Op op = Number;
  int64_t number = 0;
  std::string name;
  std::vector<SizeExpr> operands;
};

/// An operator's name in a plan, as in `floordiv`.
std::string_view to_string(SizeExpr::Op op);
std::optional<SizeExpr::Op> parse_size_op(std::string_view text);
size_t operand_count(SizeExpr::Op op);

/// For messages, as in `n * 4`.
std::string to_string(const SizeExpr& expr);

/// Adds the names that `expr` uses.
void collect_names(const SizeExpr& expr, std::set<std::string>& names);

/// Throws InputError for a name without a value, an overflow or a division by zero.
int64_t evaluate(const SizeExpr& expr, const Bindings& bindings);
std::vector<int64_t> evaluate(const std::vector<SizeExpr>& exprs, const Bindings& bindings);

}  // namespace tir2cl::runtime
