#include "codegen/unwritten_temporaries.h"

#include <fmt/core.h>

#include "ir/diagnostic.h"
#include "ir/walk.h"

namespace tir2cl::codegen {
namespace {

using namespace ir;

class ReadFinder {
 public:
  /// `may_wait` says that the block's reads may be skipped in the first trips of the enclosing loops, so that a write
  /// further down those loops could come before them.
  void walk(const Block& block, bool may_wait) {
    for (const Stmt& stmt : block) {
      if (const auto* alloc = stmt->as<Alloc>()) declare(alloc->memory);
      if (!unwritten_.empty()) check(stmt, may_wait);
      if (unwritten_.empty() && !stmt->forms.contains(StmtNode::form_of<Alloc>())) continue;
      walk_inside(stmt, may_wait);
      // A `continue` or a `break` may skip what follows it.
      may_wait |= loop_ != nullptr && stmt->forms.contains(StmtNode::form_of<Jump>());
    }
  }

 private:
  void declare(const Memory& memory) {
    if (memory->scope == Scope::Global || memory->scope == Scope::Texture) unwritten_.insert(memory);
  }

  bool varies(const Expr& value) const {
    return loop_ != nullptr &&
           (value->reads_memory || contains(value, [&](const Expr& part) { return varying_.contains(part->var); }));
  }

  bool has_varying_choice(const Stmt& stmt) const {
    bool found = false;
    for_each_expr(stmt, [&](const Expr& expr) {
      found |= contains(expr, [&](const Expr& part) {
        const bool chooses =
            part->op == Op::Select || part->op == Op::IfThenElse || part->op == Op::And || part->op == Op::Or;
        return chooses && varies(part->args[0]);
      });
    });
    return found;
  }

  void check(const Stmt& stmt, bool may_wait) {
    for_each_access(stmt, [&](const Access& access) {
      if (access.is_write) unwritten_.erase(access.memory);
      if (!unwritten_.contains(access.memory)) return;
      if ((may_wait || has_varying_choice(stmt)) && written_memories({loop_}).contains(access.memory)) {
        unwritten_.erase(access.memory);
        return;
      }
      throw ProgramError(
          access.location,
          fmt::format("the temporary `{}` is read before anything is written to it", access.memory->name),
          "a temporary does not start as zeros; store its first values");
    });
  }

  void walk_inside(const Stmt& stmt, bool may_wait) {
    const Stmt outer_loop = loop_;
    const auto* counted = stmt->as<For>();
    if (const auto* let = stmt->as<Let>(); let != nullptr && varies(let->value)) varying_.insert(let->var);
    if (stmt->as<If>() != nullptr || stmt->as<While>() != nullptr || stmt->as<Kernel>() != nullptr ||
        counted != nullptr)
      for_each_expr(stmt, [&](const Expr& control) { may_wait |= varies(control); });
    if (counted != nullptr) varying_.insert(counted->var);
    if (loop_ == nullptr && (counted != nullptr || stmt->as<While>() != nullptr)) loop_ = stmt;
    for_each_block(stmt, [&](const Block& inner) { walk(inner, may_wait); });
    loop_ = outer_loop;
  }

  std::unordered_set<Memory> unwritten_;
  /// The outermost loop around the current statement, and the variables that change from one trip to another.
  Stmt loop_;
  std::unordered_set<Var> varying_;
};

}  // namespace

void refuse_unwritten_temporaries(const Function& function) { ReadFinder().walk(function.body, false); }

}  // namespace tir2cl::codegen
