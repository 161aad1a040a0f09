#include "driver/check/integer_roles.h"

#include <algorithm>
#include <unordered_set>

#include "ir/walk.h"

namespace tir2cl::driver {
namespace {

/// The variables and memories that one parameter's values reach.
class Reach {
 public:
  Reach(const ir::Function& function, const void* parameter) : reached_{parameter} {
    for (size_t before = 0; before != reached_.size();) {
      before = reached_.size();
      ir::visit(function.body, [&](const ir::Stmt& stmt) { spread(stmt); });
    }
  }

  bool reaches(const ir::Expr& expr) const {
    // What a load gives does not come from its indices, nor a choice from its condition.
    if (expr->memory) return reached_.contains(expr->memory.get());
    if (expr->var) return reached_.contains(expr->var.get());
    const bool is_choice = expr->op == ir::Op::Select || expr->op == ir::Op::IfThenElse;
    return std::any_of(expr->args.begin() + (is_choice ? 1 : 0), expr->args.end(),
                       [&](const ir::Expr& arg) { return reaches(arg); });
  }
  bool reaches(const ir::Exprs& exprs) const {
    return std::ranges::any_of(exprs, [&](const ir::Expr& expr) { return reaches(expr); });
  }

 private:
  void spread(const ir::Stmt& stmt) {
    if (const auto* let = stmt->as<ir::Let>(); let != nullptr && reaches(let->value)) reached_.insert(let->var.get());
    if (const auto* store = stmt->as<ir::Store>(); store != nullptr && reaches(store->value))
      reached_.insert(store->memory.get());
    if (const auto* loop = stmt->as<ir::For>(); loop != nullptr && reaches({loop->min, loop->extent}))
      reached_.insert(loop->var.get());
  }

  std::unordered_set<const void*> reached_;
};

IntegerRoles roles_of(const ir::Function& function, const Reach& reach) {
  IntegerRoles roles;
  ir::visit_accesses(function.body, [&](const ir::Access& access) { roles.is_index |= reach.reaches(access.indices); });
  ir::visit_exprs(function.body, [&](const ir::Expr& expr) {
    roles.is_divisor |= expr->op >= ir::Op::Div && expr->op <= ir::Op::FloorMod && reach.reaches(expr->args[1]);
  });
  ir::visit(function.body, [&](const ir::Stmt& stmt) {
    if (const auto* loop = stmt->as<ir::For>()) roles.is_count |= reach.reaches(loop->extent);
    if (const auto* loop = stmt->as<ir::While>()) roles.is_count |= reach.reaches(loop->condition);
    if (const auto* alloc = stmt->as<ir::Alloc>()) roles.is_count |= reach.reaches(alloc->memory->shape);
    if (const auto* kernel = stmt->as<ir::Kernel>()) {
      for (const ir::Kernel::Axis& axis : kernel->axes) roles.is_count |= reach.reaches(axis.extent);
    }
  });
  return roles;
}

}  // namespace

std::vector<IntegerRoles> integer_roles(const ir::Function& function) {
  std::vector<IntegerRoles> roles;
  for (const ir::Parameter& parameter : function.parameters) {
    const auto trace = [&](const auto& node) {
      return node->type.is_integer() ? roles_of(function, Reach(function, node.get())) : IntegerRoles();
    };
    roles.push_back(std::visit(trace, parameter));
  }
  return roles;
}

}  // namespace tir2cl::driver
