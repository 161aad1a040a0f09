// Makes sure that signed arithmetic on symbolic sizes never overflows. Range analysis assumes that, or it could prove
// nothing about an index.
//
// The pass bounds the magnitude of each such expression by a polynomial in the sizes. An expression that overflows at
// ordinary sizes, like `n * 1103515245`, is computed unsigned so that it wraps. For an expression that overflows only
// at huge sizes, like `row * 64` with `row` below `n`, the host asserts that the bound fits.
//
// Before:
//   B[row, t] = (n * 1103515245 + row * 64 + t) % 1000
// After:
//   assert T.Cast("int64", n) * T.int64(64) <= T.int64(2147483647), "the sizes are too large ..."
//   ...
//   B[row, t] = (...T.Cast("uint32", n) * T.Cast("uint32", 1103515245)... + t) % 1000

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "codegen/lower/passes.h"
#include "ir/build.h"
#include "ir/mutator.h"
#include "ir/walk.h"

namespace tir2cl::codegen {
namespace {

using namespace ir;

/// Arithmetic that overflows with every size at this value is meant to wrap.
constexpr double kOrdinarySize = 1024;
/// No device holds a tensor this long, so what fits up to here needs no assertion.
constexpr double kImpossibleSize = 0x1p36;
constexpr size_t kMaxTerms = 64;

/// An upper bound on an absolute value: a polynomial in the absolute values of sizes, with no negative coefficient.
class Bound {
 public:
  Bound(double constant = 0) : terms_{{{}, constant}} {}
  /// The size with that number.
  static Bound of_size(size_t size) {
    Bound bound;
    bound.terms_[{size}] = 1;
    return bound;
  }

  bool is_constant() const { return terms_.size() == 1; }
  bool is_long() const { return terms_.size() > kMaxTerms; }

  Bound operator+(Bound other) const {
    for (const auto& [sizes, factor] : terms_) other.terms_[sizes] += factor;
    return other;
  }

  Bound operator*(const Bound& other) const {
    Bound product;
    for (const auto& [left, a] : terms_) {
      for (const auto& [right, b] : other.terms_) {
        Monomial sizes;
        std::ranges::merge(left, right, std::back_inserter(sizes));
        if (a * b > 0) product.terms_[sizes] += a * b;
      }
    }
    return product;
  }

  /// A bound on both.
  Bound covering(Bound other) const {
    for (const auto& [sizes, factor] : terms_) other.terms_[sizes] = std::max(other.terms_[sizes], factor);
    return other;
  }

  /// The value where every size is `size`.
  double at(double size) const {
    double total = 0;
    for (const auto& [sizes, factor] : terms_) total += factor * std::pow(size, sizes.size());
    return total;
  }

  /// As an int64, given each size's absolute value.
  Expr to_expr(const Exprs& values) const {
    Expr total = constant(kInt64, 0);
    for (const auto& [sizes, factor] : terms_) {
      Expr term = constant(kInt64, static_cast<int64_t>(std::ceil(std::min(factor, 0x1p62))));
      for (const size_t size : sizes) term = values[size] * term;
      total = term + total;
    }
    return total;
  }

 private:
  /// The numbers of the sizes that are multiplied, in order.
  using Monomial = std::vector<size_t>;
  std::map<Monomial, double> terms_;
};

bool is_wide_signed(Type type) { return type.kind == Type::Int && type.bits >= 32; }

/// The most that a bound may reach. For 64 bits it leaves room to compute the bound itself, and is exact as a double.
double largest(Type type) { return type.bits == 32 ? INT32_MAX : 0x1p62; }

/// Whether a bound is too large mostly by its constant, which comes of values in memory. Hardly any size would pass an
/// assertion about such a bound.
bool is_led_by_data(const Bound& bound, Type type) {
  return bound.at(kOrdinarySize) >= largest(type) && bound.at(0) > largest(type) / 2;
}

class OverflowSettler {
 public:
  explicit OverflowSettler(const Function& function) {
    Facts facts;
    declare_sizes(function, facts);
    std::vector<Var> vars = function.sizes;
    for (const Parameter& parameter : function.parameters) {
      if (const auto* var = std::get_if<Var>(&parameter)) vars.push_back(*var);
    }
    for (const Var& var : vars) {
      if (!is_wide_signed(var->type)) continue;
      const Expr value = cast(kInt64, ref(var));
      const bool is_size = facts.range(ref(var)).low >= 0;
      largest_size_ = std::max(largest_size_, std::min(largest(var->type), kImpossibleSize));
      if (!is_size) scalars_.insert(var);
      bounds_[var] = Bound::of_size(sizes_.size());
      sizes_.push_back(is_size ? value : binary(Op::Max, value, constant(kInt64, 0) - value));
    }
  }

  bool has_sizes() const { return !sizes_.empty(); }

  Block settle(const Block& block) {
    Block out;
    if (in_kernel_) {
      for (const Stmt& stmt : block) out.push_back(settle(stmt));
      return out;
    }
    const auto outer = std::exchange(assumed_, {});
    Block lets;
    for (const Stmt& stmt : block) {
      // A run of lets and the statement after it share one assertion, which stands before them.
      lets.push_back(settle(stmt));
      if (stmt != block.back() && (stmt->as<Let>() != nullptr || stmt->as<Alloc>() != nullptr)) continue;
      for (const Type type : {kInt32, kInt64})
        require(std::exchange(assumed_[type.bits / 64], {}), type, stmt->location, out);
      append(out, std::exchange(lets, {}));
    }
    assumed_ = outer;
    return out;
  }

 private:
  struct Settled {
    Expr expr;
    Bound bound;
  };

  void require(const Bound& bound, Type type, Location location, Block& out) {
    if (bound.is_constant() || bound.at(largest_size_) <= largest(type)) return;
    const auto limit = static_cast<int64_t>(largest(type));
    const std::string message = fmt::format("the sizes are too large for this code's {} arithmetic", to_string(type));
    out.push_back(make_stmt(Assert{binary(Op::LessEqual, bound.to_expr(sizes_), limit), message}, location));
  }

  Stmt settle(const Stmt& stmt) {
    std::vector<Bound> parts;
    const auto on_expr = [&](const Expr& expr) {
      Settled part = settle(expr);
      parts.push_back(std::move(part.bound));
      return part.expr;
    };
    const auto* launch = stmt->as<Kernel>();
    const auto on_block = [&](const Block& body) {
      if (const auto* counted = stmt->as<For>()) {
        bounds_[counted->var] = parts[0] + parts[1];
        if (!is_led_by_data(bounds_[counted->var], counted->var->type))
          assume_fits(bounds_[counted->var], counted->var->type);
      }
      if (launch == nullptr) return settle(body);
      for (size_t axis = 0; axis < launch->axes.size(); ++axis) bounds_[launch->axes[axis].var] = parts[axis];
      in_kernel_ = true;
      Block result = settle(body);
      in_kernel_ = false;
      return result;
    };
    Stmt result = map_parts(stmt, on_expr, on_block);
    if (const auto* let = stmt->as<Let>()) bounds_[let->var] = parts[0];
    return result;
  }

  void assume_fits(const Bound& bound, Type type) {
    if (is_wide_signed(type) && !bound.is_constant() && bound.at(kOrdinarySize) <= 4 * largest(type))
      assumed_[type.bits / 64] = assumed_[type.bits / 64].covering(bound);
  }

  Settled settle(const Expr& original) {
    std::vector<Bound> parts;
    const Expr expr = map_args(original, [&](const Expr& arg) {
      Settled part = settle(arg);
      parts.push_back(std::move(part.bound));
      return part.expr;
    });
    const Type type = expr->type.element();
    // The simplifier moves terms from one side of a comparison to the other.
    if (is_comparison(expr->op) && !parts[0].is_constant() && !parts[1].is_constant()) {
      if (is_led_by_data(parts[0] + parts[1], expr->args[0]->type)) return {map_args(expr, opaque), 1};
      assume_fits(parts[0] + parts[1], expr->args[0]->type);
    }
    if (type.is_float()) return {expr};
    const double any = static_cast<double>(Interval::of(type).magnitude());
    const std::optional<Bound> bound = bound_of(expr, parts);
    if (!bound) return {expr, any};
    // Range analysis sees for itself whether a value with constant bounds overflows.
    if (bound->is_constant() || !is_wide_signed(type))
      return {expr, bound->is_constant() ? std::min(bound->at(0), any) : any};
    if (bound->at(kOrdinarySize) >= largest(type) || bound->is_long()) return {wrapping(expr), any};
    if (!expr->args.empty()) assume_fits(*bound, type);
    return {expr, *bound};
  }

  /// Nothing if the expression may have any value of its type.
  std::optional<Bound> bound_of(const Expr& expr, const std::vector<Bound>& parts) const {
    const Exprs& args = expr->args;
    const auto constant_operand = [&] {
      return as_int(args[1]->op == Op::Broadcast ? args[1]->args[0] : args[1]).value_or(-1);
    };
    switch (expr->op) {
      case Op::Const: return std::fabs(static_cast<double>(expr->int_value));
      case Op::Var: {
        // A kernel takes a scalar parameter to be any value. Only the host computes with it in more bits.
        const auto found = bounds_.find(expr->var);
        if (found == bounds_.end() || (in_kernel_ && scalars_.contains(expr->var))) return std::nullopt;
        return found->second;
      }
      case Op::Cast: return args[0]->type.is_float() ? std::nullopt : std::optional(parts[0]);
      case Op::Broadcast:
      case Op::Lane: return parts[0];
      case Op::Add:
      case Op::Sub: return parts[0] + parts[1];
      case Op::Mul: return parts[0] * parts[1];
      case Op::Ramp: return parts[0] + parts[1] * (expr->type.lanes - 1);
      case Op::Div:
      case Op::FloorDiv:
        return constant_operand() > 0 ? parts[0] * (1.0 / static_cast<double>(constant_operand())) + 1 : parts[0];
      case Op::Mod:
      case Op::FloorMod: return parts[1];
      case Op::ShiftLeft: return parts[0] * std::exp2(std::min(parts[1].at(kImpossibleSize), expr->type.bits - 1.0));
      case Op::ShiftRight: return parts[0];
      case Op::BitAnd: return constant_operand() >= 0 ? parts[1] : parts[0] + parts[1];
      case Op::Min:
      case Op::Max: return parts[0].covering(parts[1]);
      case Op::Select:
      case Op::IfThenElse: return parts[1].covering(parts[2]);
      case Op::Vector: return std::accumulate(parts.begin(), parts.end(), Bound(), std::mem_fn(&Bound::covering));
      default: return std::nullopt;
    }
  }

  /// The same value, in a form that range analysis does not see through.
  static Expr wrapping(const Expr& expr) {
    const Type bits{Type::UInt, expr->type.bits, expr->type.lanes};
    const bool computes = (expr->op >= Op::Add && expr->op <= Op::Mul) || expr->op == Op::ShiftLeft;
    if (computes)
      return cast(expr->type, make(expr->op, {cast(bits, expr->args[0]), cast(bits, expr->args[1])}, expr->location));
    if (expr->op == Op::Ramp) {
      return per_lane(expr->type.lanes, [&](int lane) {
        return cast(expr->type.element(),
                    cast(bits.element(), expr->args[0]) + cast(bits.element(), expr->args[1]) * lane);
      });
    }
    if (expr->op == Op::Cast) return cast(expr->type, cast(bits, expr->args[0]));
    return expr->op == Op::Var ? expr : opaque(expr);
  }

  static Expr opaque(const Expr& expr) {
    return cast(expr->type, cast({Type::UInt, expr->type.bits, expr->type.lanes}, expr));
  }

  /// The absolute value of each size, as an int64.
  Exprs sizes_;
  double largest_size_ = 0;
  /// The integer parameters that are not extents.
  std::unordered_set<Var> scalars_;
  std::unordered_map<Var, Bound> bounds_;
  /// What the current host statement takes to fit in 32 bits, and in 64.
  std::array<Bound, 2> assumed_;
  bool in_kernel_ = false;
};

}  // namespace

Function settle_size_overflow(Function function) {
  OverflowSettler settler(function);
  if (settler.has_sizes()) function.body = settler.settle(function.body);
  return function;
}

}  // namespace tir2cl::codegen
