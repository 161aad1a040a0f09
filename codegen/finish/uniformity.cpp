#include "codegen/finish/uniformity.h"
#include "ir/intrinsic.h"

namespace tir2cl::codegen {

using namespace ir;

Uniformity::Uniformity(const Kernel& kernel) {
  for (const auto& axis : kernel.axes) {
    if (axis.tag.is_item && !is_constant(axis.extent, 1)) items_.push_back(axis.var);
  }
  varying_.insert(items_.begin(), items_.end());
  for (size_t known = 0; known != varying_.size();) {
    known = varying_.size();
    spread(kernel.body, false);
  }
}

bool Uniformity::varies(const Expr& expr) const {
  if (expr->op == Op::Call && expr->intrinsic->name == "tvm_thread_invariant") return false;
  return expr->op == Op::Atomic || (expr->var && varying_.contains(expr->var)) ||
         (expr->memory && varying_.contains(expr->memory)) ||
         std::ranges::any_of(expr->args, [&](const Expr& arg) { return varies(arg); });
}

bool Uniformity::diverges(const Stmt& stmt, Simplifier* facts) const {
  const auto* counted = stmt->as<For>();
  const auto* repeat = stmt->as<While>();
  if (counted == nullptr && repeat == nullptr && stmt->as<If>() == nullptr) return false;
  bool found = false;
  for_each_expr(
      stmt, [&](const Expr& expr) { found |= varies(expr) && (facts == nullptr || varies(facts->simplify(expr))); });
  return found || (stmt->as<If>() == nullptr && leaves_early(counted != nullptr ? counted->body : repeat->body, false));
}

bool Uniformity::leaves_early(const Block& block, bool returns, bool is_divergent) const {
  bool found = false;
  for (const Stmt& stmt : block) {
    if (const auto* jump = stmt->as<Jump>()) found |= is_divergent && (jump->kind == Jump::Return) == returns;
    if (!returns && stmt->as<If>() == nullptr) continue;
    for_each_block(stmt,
                   [&](const Block& body) { found |= leaves_early(body, returns, is_divergent || diverges(stmt)); });
  }
  return found;
}

void Uniformity::spread(const Block& block, bool is_divergent) {
  for (const Stmt& stmt : block) {
    bool uses_varying = false;
    for_each_expr(stmt, [&](const Expr& expr) { uses_varying |= varies(expr); });
    if (const auto* let = stmt->as<Let>(); let != nullptr && uses_varying) varying_.insert(let->var);
    if (const auto* counted = stmt->as<For>(); counted != nullptr && varies(counted->min))
      varying_.insert(counted->var);
    if (const auto* store = stmt->as<Store>();
        store != nullptr && store->memory->scope == Scope::Local && (uses_varying || is_divergent)) {
      varying_.insert(store->memory);
    }
    if (const auto* reduce = stmt->as<AllReduce>()) {
      // The results agree along the reduced axes, so only another axis can make them differ.
      const bool has_other_axis =
          std::ranges::any_of(items_, [&](const Var& item) { return std::ranges::count(reduce->threads, item) == 0; });
      for (const Expr& result : reduce->results) {
        if (result->memory->scope == Scope::Local && (has_other_axis || varies(result->args[0])))
          varying_.insert(result->memory);
      }
    }
    for_each_block(stmt, [&](const Block& body) { spread(body, is_divergent || diverges(stmt)); });
  }
}

}  // namespace tir2cl::codegen
