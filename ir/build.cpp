#include "ir/build.h"

#include <cmath>

#include "ir/analysis/linear.h"
#include "ir/fold.h"
#include "ir/walk.h"

namespace tir2cl::ir {
namespace {

Expr widen(const Expr& value, Type type) {
  const auto known = as_int(value);
  return known ? constant(type.element(), *known) : cast(type.with_lanes(value->type.lanes), value);
}

bool is_gather(const Expr& expr) { return expr->op == Op::Load && !dense_base(expr->args.back()); }

/// The result, if an integer or boolean operand is neutral or decides alone.
Expr shortcut(Op op, const Expr& a, const Expr& b) {
  if (op == Op::Add || op == Op::Or) {
    if (is_constant(a, 0)) return b;
    if (is_constant(b, 0)) return a;
  }
  if (op == Op::Mul || op == Op::And) {
    if (is_constant(a, 1) || is_constant(b, 0)) return b;
    if (is_constant(b, 1) || is_constant(a, 0)) return a;
  }
  if (op == Op::Or && (is_constant(a, 1) || is_constant(b, 1))) return constant(a->type, 1);
  if ((op == Op::Sub || op == Op::ShiftLeft || op == Op::ShiftRight) && is_constant(b, 0)) return a;
  if (op == Op::FloorDiv && is_constant(b, 1)) return a;
  if (op == Op::FloorMod && is_constant(b, 1)) return constant(a->type, 0);
  return nullptr;
}

}  // namespace

Expr binary(Op op, Expr a, Expr b) {
  if (a->type.bits < b->type.bits) a = widen(a, b->type);
  if (b->type.element() != a->type.element()) b = widen(b, a->type);
  const int lanes = std::max(a->type.lanes, b->type.lanes);
  a = broadcast(a, lanes);
  b = broadcast(b, lanes);
  if (!a->type.is_float()) {
    if (a->op == Op::Const && b->op == Op::Const) {
      if (const auto value = fold(op, a->type, a->int_value, b->int_value)) {
        return constant(is_comparison(op) ? kBool : a->type, *value);
      }
    }
    if (Expr result = shortcut(op, a, b)) return result;
  }
  const Location location = a->location;
  return make(op, {std::move(a), std::move(b)}, location);
}

Expr guarded(const Expr& condition, const Expr& value, const Expr& otherwise) {
  if (is_constant(condition, 1)) return value;
  Expr fallback = otherwise ? otherwise : constant(value->type, 0);
  if (is_constant(condition, 0)) return fallback;
  return make(Op::IfThenElse, {condition, value, std::move(fallback)}, value->location);
}

Expr lane_of(const Expr& vector, int lane) {
  if (!vector->type.is_vector()) return vector;
  if (vector->op == Op::Broadcast) return vector->args[0];
  if (vector->op == Op::Vector) return vector->args[lane];
  if (vector->op == Op::Ramp) return vector->args[0] + vector->args[1] * lane;
  // A vector that is put together lane by lane is taken apart, or each of its lanes would carry all the others.
  const bool is_lanewise =
      vector->op == Op::Cast || (vector->op >= Op::Add && vector->op <= Op::IfThenElse) || vector->op == Op::Call;
  if (is_gather(vector) ||
      (is_lanewise && contains(vector, [](const Expr& part) { return part->op == Op::Vector || is_gather(part); }))) {
    ExprNode node = *vector;
    node.type = vector->type.element();
    for (Expr& arg : node.args) arg = lane_of(arg, lane);
    return make(std::move(node));
  }
  return make(Op::Lane, {vector, int32(lane)});
}

Expr dense_base(const Expr& index) {
  if (!index->type.is_vector()) return index;
  return index->op == Op::Ramp && is_constant(index->args[1], 1) ? index->args[0] : nullptr;
}

Exprs conjuncts(const Expr& condition) {
  Exprs found;
  for (Exprs pending{condition}; !pending.empty();) {
    const Expr next = pending.back();
    pending.pop_back();
    if (next->op == Op::And) {
      pending.insert(pending.end(), {next->args[1], next->args[0]});
    } else {
      found.push_back(next);
    }
  }
  return found;
}

Expr all_of(const Exprs& conditions) {
  Expr result = boolean(true);
  for (const Expr& condition : conditions) result = both(result, condition);
  return result;
}

Expr element_count(const Memory& memory) {
  Expr count = constant(kInt64, 1);
  for (const Expr& extent : memory->shape) count = count * extent;
  return count;
}

Memory make_memory(std::string name, Type type, Scope scope, int64_t count) {
  return std::make_shared<MemoryNode>(MemoryNode{std::move(name), type.element(), scope, {int32(count)}});
}

Memory with_scope(const Memory& memory, Scope scope) {
  MemoryNode node = *memory;
  node.scope = scope;
  return std::make_shared<MemoryNode>(std::move(node));
}

Block when(const Expr& condition, Block body) {
  if (is_constant(condition, 1)) return body;
  if (is_constant(condition, 0) || body.empty()) return {};
  const Location location = body[0]->location;
  return {make_stmt(If{condition, std::move(body)}, location)};
}

Block bind_when(const Expr& condition, const Let& let, Location location) {
  if (let.value->op != Op::Atomic) return {make_stmt(Let{let.var, guarded(condition, let.value)}, location)};
  const Memory cell = make_memory(let.var->name + "_cell", let.var->type, Scope::Local, 1);
  const Var old = make_var("old", let.var->type);
  Block out{make_stmt(Alloc{cell}, location), store(cell, int32(0), constant(cell->type, 0), location)};
  append(out, when(condition, {make_stmt(Let{old, let.value}, location), store(cell, int32(0), ref(old), location)}));
  out.push_back(make_stmt(Let{let.var, read(cell, int32(0))}, location));
  return out;
}

Expr identity_of(Op op, Type type) {
  const Interval all = Interval::of(type);
  switch (op) {
    case Op::Add:
    case Op::Or:
    case Op::BitOr:
    case Op::BitXor: return constant(type, 0);
    case Op::Mul:
    case Op::And: return constant(type, 1);
    case Op::BitAnd: return constant(type, -1);
    case Op::Min:
      return type.is_float() ? float_constant(type, HUGE_VAL) : constant(type, static_cast<int64_t>(all.high));
    case Op::Max:
      return type.is_float() ? float_constant(type, -HUGE_VAL) : constant(type, static_cast<int64_t>(all.low));
    default: return nullptr;
  }
}

}  // namespace tir2cl::ir
