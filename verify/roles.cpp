#include "verify/roles.h"

#include "ir/analysis/linear.h"
#include "ir/walk.h"

namespace tir2cl::verify {
namespace {

using namespace ir;
using interpreter::Finding;

/// An index as a sum, with its lets looked through. Wrapping is ignored, since the result is only a hint.
Linear sum_of(const Expr& index, const Bindings& lets, int depth = 32) {
  const auto operand = [&](size_t i) { return sum_of(index->args[i], lets, depth - 1); };
  if (const auto value = as_int(index)) return {*value};
  if (depth == 0) return Linear(index);
  if (lets.contains(index->var)) return sum_of(lets.at(index->var), lets, depth / 2);
  if (index->op == Op::Cast && index->args[0]->type.is_integer()) return operand(0);
  if (index->op == Op::Add) return operand(0) + operand(1);
  return index->op == Op::Sub ? operand(0) - operand(1) : Linear(index);
}

}  // namespace

Roles::Roles(const Function& function)
    : function_(function),
      flow_(function, Dataflow::Values),
      landmarks_(function.parameters.size() + function.sizes.size()) {
  visit_accesses(function.body,
                 [&](const Access& access) { indices |= address_sources(access.memory, access.indices); });
  visit_exprs(function.body, [&](const Expr& expr) {
    if (expr->op >= Op::Div && expr->op <= Op::FloorMod && !expr->type.is_float())
      divisors |= flow_.sources(expr->args[1]);
    if (expr->op == Op::Select || expr->op == Op::IfThenElse) conditions |= flow_.sources(expr->args[0]);
    if (is_comparison(expr->op) || expr->op == Op::Min || expr->op == Op::Max) note_landmarks(expr);
  });
  visit(function.body, [&](const Stmt& stmt) {
    if (const auto* loop = stmt->as<For>()) counts |= flow_.sources(loop->extent);
    if (const auto* loop = stmt->as<While>()) counts |= flow_.sources(loop->condition);
    if (const auto* alloc = stmt->as<Alloc>()) counts |= flow_.sources(alloc->memory->shape);
    if (const auto* branch = stmt->as<If>()) conditions |= flow_.sources(branch->condition);
    if (const auto* assertion = stmt->as<Assert>()) asserted |= flow_.sources(assertion->condition);
    if (const auto* kernel = stmt->as<Kernel>()) {
      for (const Kernel::Axis& axis : kernel->axes) counts |= flow_.sources(axis.extent);
    }
  });
  find_offsets();
}

/// With an index for each axis, the extents of the later axes are strides.
ParamSet Roles::address_sources(const Memory& memory, const Exprs& indices) const {
  ParamSet found = flow_.sources(indices);
  for (size_t axis = 1; axis < indices.size() && memory->scope != Scope::Texture; ++axis)
    found |= flow_.sources(memory->shape[axis]);
  return found;
}

void Roles::note_landmarks(const Expr& comparison) {
  for (const size_t side : {0, 1}) {
    const Expr& operand = comparison->args[side];
    const std::optional<int64_t> value = as_int(operand->op == Op::Broadcast ? operand->args[0] : operand);
    const ParamSet compared = value ? flow_.sources(comparison->args[1 - side]) : ParamSet();
    for (size_t input = 0; value && input < landmarks_.size(); ++input) {
      if (compared.contains(input)) landmarks_[input].insert(*value);
    }
  }
}

void Roles::find_offsets() {
  Bindings lets;
  visit(function_.body, [&](const Stmt& stmt) {
    if (const auto* let = stmt->as<Let>()) lets[let->var] = let->value;
  });
  for (size_t i = 0; i < function_.parameters.size(); ++i) {
    const auto* memory = std::get_if<Memory>(&function_.parameters[i]);
    if (memory == nullptr || !(*memory)->type.is_integer() || (*memory)->shape.size() != 1) continue;
    if (!(indices | counts).contains(i)) continue;
    // Unrolled text reads the neighbours in a table of plain indices too, but compares none of them.
    if (!(counts | conditions).contains(i)) continue;
    std::vector<Linear> places;
    visit_accesses(function_.body, [&](const Access& access) {
      if (access.memory != *memory || access.type.is_vector() || offsets.contains(i)) return;
      const Linear place = sum_of(access.indices[0], lets);
      for (const Linear& other : places) {
        const Linear distance = place - other;
        if (distance.is_constant() && (distance.constant == 1 || distance.constant == -1)) offsets |= ParamSet::of(i);
      }
      places.push_back(place);
    });
  }
}

ParamSet Roles::causes(const Finding& finding) const {
  ParamSet found;
  if (finding.memory) {
    visit_accesses(function_.body, [&](const Access& access) {
      if (access.memory == finding.memory) found |= address_sources(access.memory, access.indices);
    });
    return found;
  }
  visit(function_.body, [&](const Stmt& stmt) {
    if (stmt->location.line != finding.diagnostic.location.line) return;
    for_each_expr(stmt, [&](const Expr& expr) { found |= flow_.sources(expr); });
  });
  return found;
}

ParamSet Roles::placement(const Memory& memory) const {
  ParamSet found;
  visit(function_.body, [&](const Stmt& stmt) {
    if (const auto* store = stmt->as<Store>(); store != nullptr && store->memory == memory)
      found |= address_sources(memory, store->indices);
    if (const auto* branch = stmt->as<If>(); branch != nullptr && written_memories({stmt}).contains(memory))
      found |= flow_.sources(branch->condition);
  });
  return found;
}

}  // namespace tir2cl::verify
