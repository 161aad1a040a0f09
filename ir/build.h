#pragma once

#include <algorithm>
#include <utility>

#include "ir/stmt.h"

/// Shorthand for passes that write IR. These fold integer constants and neutral operands, and nothing else.
/// Between two expressions `==` compares pointers, so comparisons have names.
namespace tir2cl::ir {

/// Without this, argument-dependent lookup would choose `std::ref` for a variable that is not const.
inline Expr ref(Var& var) { return ref(std::as_const(var)); }

/// Two integer operands of different widths are brought to the wider, and a scalar to its partner's lanes.
Expr binary(Op op, Expr a, Expr b);
inline Expr binary(Op op, const Expr& a, int64_t b) { return binary(op, a, constant(a->type, b)); }

template <class T>
concept Operand = std::same_as<T, Expr> || std::integral<T>;

Expr operator+(const Expr& a, const Operand auto& b) { return binary(Op::Add, a, b); }
Expr operator-(const Expr& a, const Operand auto& b) { return binary(Op::Sub, a, b); }
Expr operator*(const Expr& a, const Operand auto& b) { return binary(Op::Mul, a, b); }
Expr floor_div(const Expr& a, const Operand auto& b) { return binary(Op::FloorDiv, a, b); }
Expr floor_mod(const Expr& a, const Operand auto& b) { return binary(Op::FloorMod, a, b); }
Expr less(const Expr& a, const Operand auto& b) { return binary(Op::Less, a, b); }
Expr at_least(const Expr& a, const Operand auto& b) { return binary(Op::GreaterEqual, a, b); }
Expr equals(const Expr& a, const Operand auto& b) { return binary(Op::Equal, a, b); }
inline Expr both(const Expr& a, const Expr& b) { return binary(Op::And, a, b); }
inline Expr either(const Expr& a, const Expr& b) { return binary(Op::Or, a, b); }
inline Expr negate(const Expr& a) { return make(Op::Not, {a}); }

/// `condition ? value : otherwise`, lazily; `otherwise` defaults to zero.
Expr guarded(const Expr& condition, const Expr& value, const Expr& otherwise = nullptr);

/// One lane of a vector, looking through its construction. A scalar is its own every lane.
Expr lane_of(const Expr& vector, int lane);

/// A vector of `lanes` scalars; the scalar itself for one lane.
template <class F>
Expr per_lane(int lanes, F&& function) {
  Exprs parts;
  for (int lane = 0; lane < lanes; ++lane) parts.push_back(function(lane));
  return lanes == 1 ? parts[0] : make(Op::Vector, std::move(parts));
}

/// The index of `lanes` neighbouring elements.
inline Expr dense(const Expr& base, int lanes) {
  return lanes == 1 ? base : ramp(base, constant(base->type, 1), lanes);
}

/// The first element of a scalar or `dense` index, and otherwise null.
Expr dense_base(const Expr& index);

/// The operands of nested scalar Ands, and the reverse.
Exprs conjuncts(const Expr& condition);
Expr all_of(const Exprs& conditions);

/// The value that `op` leaves any other unchanged with, or null if it is not an operator to reduce by.
Expr identity_of(Op op, Type type);

/// The product of a memory's shape, as an int64.
Expr element_count(const Memory& memory);

/// A one-dimensional memory of `count` scalars.
Memory make_memory(std::string name, Type type, Scope scope, int64_t count);

/// Another memory like this one, in another scope.
Memory with_scope(const Memory& memory, Scope scope);

/// Reads at the memory's own type.
inline Expr read(const Memory& memory, const Expr& index) { return load(memory, {index}, memory->type); }

inline Stmt store(const Memory& memory, const Expr& index, const Expr& value, Location location = {}) {
  return make_stmt(Store{memory, {index}, value}, location);
}

inline Stmt loop(For::Kind kind, const Var& var, int64_t extent, Block body, Location location = {}) {
  return make_stmt(For{kind, var, constant(var->type, 0), constant(var->type, extent), std::move(body)}, location);
}

inline void append(Block& block, const Block& more) { block.insert(block.end(), more.begin(), more.end()); }

/// `body` under `condition`, which is dropped if it is a constant.
Block when(const Expr& condition, Block body);

/// Appends a let of `value`, and gives its variable.
inline Expr hold(std::string name, const Expr& value, Location location, Block& out) {
  const Var var = make_var(std::move(name), value->type);
  out.push_back(make_stmt(Let{var, value}, location));
  return ref(var);
}

/// The condition under which a Reduction runs its `init`.
inline Expr is_first_step(const Reduction& reduction) {
  Expr is_first = boolean(true);
  for (const Expr& axis : reduction.axes) is_first = both(is_first, equals(axis, 0));
  return is_first;
}

/// Statements that bind the let's variable: to its value under `condition`, and otherwise to zero.
Block bind_when(const Expr& condition, const Let& let, Location location);

}  // namespace tir2cl::ir
