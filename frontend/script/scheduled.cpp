#include "frontend/script/scheduled.h"

#include <algorithm>
#include <bitset>

#include "frontend/script/typing.h"
#include "ir/build.h"
#include "ir/walk.h"

namespace tir2cl::frontend {
namespace {

using namespace ir;

/// Walks the statements that stand between `threadIdx` loops, where the whole group passes together.
class LoopOrderer {
 public:
  using Axes = std::bitset<3>;

  LoopOrderer(const Block& body, const KernelDraft& draft) : draft_(draft) {
    visit(body, [&](const Stmt& stmt) {
      const auto* let = stmt->as<Let>();
      if (let == nullptr) return;
      const Expr value = substitute(let->value, lets_);
      if (is_small_arithmetic(value)) {
        lets_[let->var] = value;
      } else {
        unknown_.insert(let->var);
      }
    });
  }

  /// `bound` holds the axes whose loops enclose the block.
  Block order(const Block& block, Axes bound) {
    if (!binds_another_axis(block, bound)) return block;
    Block out;
    std::vector<Use> pending;
    for (const Stmt& stmt : block) {
      const std::vector<Use> uses = global_uses({stmt});
      if (conflict(pending, uses, nullptr)) {
        out.push_back(make_stmt(Barrier{}, stmt->location));
        pending.clear();
      }
      pending.insert(pending.end(), uses.begin(), uses.end());
      out.push_back(order_inside(stmt, bound));
    }
    return out;
  }

 private:
  struct Use {
    Memory memory;
    Exprs indices;
    bool is_write = false;
  };

  /// The axis, if the statement is what is left of a `threadIdx` loop.
  const Kernel::Axis* item_axis(const Stmt& stmt) const {
    const auto* branch = stmt->as<If>();
    const auto guard = branch != nullptr ? draft_.guards.find(branch->condition) : draft_.guards.end();
    if (guard == draft_.guards.end() || !guard->second.is_item) return nullptr;
    return &*std::ranges::find(draft_.kernel.axes, guard->second, &Kernel::Axis::tag);
  }

  bool binds_another_axis(const Block& block, Axes bound) const {
    bool found = false;
    visit(block, [&](const Stmt& stmt) {
      const Kernel::Axis* axis = item_axis(stmt);
      found |= axis != nullptr && !bound[axis->tag.dimension];
    });
    return found;
  }

  bool may_part_the_group(const Stmt& stmt) const {
    if (const Kernel::Axis* axis = item_axis(stmt))
      return constant_difference(stmt->as<If>()->condition->args[1], axis->extent) != 0;
    const auto varies = [&](const Expr& part) {
      const auto axis = std::ranges::find(draft_.kernel.axes, part->var, &Kernel::Axis::var);
      return part->memory || unknown_.contains(part->var) || (axis != draft_.kernel.axes.end() && axis->tag.is_item);
    };
    bool found = holds<Jump>({stmt});
    for_each_expr(stmt, [&](const Expr& expr) { found |= contains(substitute(expr, lets_), varies); });
    return found;
  }

  Stmt order_inside(const Stmt& stmt, Axes bound) {
    if (may_part_the_group(stmt)) return stmt;
    if (const Kernel::Axis* axis = item_axis(stmt)) bound.set(axis->tag.dimension);
    const auto* counted = stmt->as<For>();
    const bool repeats = counted != nullptr && counted->kind != For::VirtualThread && !is_constant(counted->extent, 1);
    return map_parts(stmt, nullptr, [&](const Block& body) {
      Block ordered = order(body, bound);
      if (!repeats || !binds_another_axis(body, bound)) return ordered;
      const std::vector<Use> uses = global_uses(body);
      const auto is_read = [&](const Use& use) { return !use.is_write; };
      // A loop that only fills an output writes other elements in each iteration.
      std::vector<Use> reads;
      std::ranges::copy_if(uses, std::back_inserter(reads), is_read);
      if (conflict(reads, uses, counted->var)) ordered.push_back(make_stmt(Barrier{}, stmt->location));
      return ordered;
    });
  }

  std::vector<Use> global_uses(const Block& block) const {
    std::vector<Use> uses;
    for (const Stmt& stmt : block) {
      for_each_access(stmt, [&](const Access& access) {
        if (access.memory->scope != Scope::Global) return;
        Use& use = uses.emplace_back(Use{access.memory, access.indices, access.is_write});
        for (Expr& index : use.indices) index = substitute(index, lets_);
      });
      for_each_block(stmt, [&](const Block& body) {
        std::vector<Use> inner = global_uses(body);
        // Only the work-item that writes a reduction's result reads it back.
        const auto results = stmt->as<Reduction>() != nullptr ? written_memories(body) : std::unordered_set<Memory>();
        std::erase_if(inner, [&](const Use& use) { return !use.is_write && results.contains(use.memory); });
        uses.insert(uses.end(), inner.begin(), inner.end());
      });
    }
    return uses;
  }

  /// Whether both name one element that depends on every `threadIdx` axis, and so is the work-item's own.
  bool are_own(const Use& a, const Use& b, const Var& counter) const {
    const auto depends_on = [&](const Var& var) {
      return std::ranges::any_of(a.indices, [&](const Expr& index) { return uses(index, var); });
    };
    const auto is_told_apart = [&](const Kernel::Axis& axis) {
      return !axis.tag.is_item || is_constant(axis.extent, 1) || depends_on(axis.var);
    };
    return equal(a.indices, b.indices) && std::ranges::none_of(a.indices, &ExprNode::reads_memory) &&
           std::ranges::all_of(draft_.kernel.axes, is_told_apart) && !(counter && depends_on(counter));
  }

  /// With a `counter`, the two may stand in different iterations of its loop.
  bool conflict(const std::vector<Use>& earlier, const std::vector<Use>& later, const Var& counter) const {
    return std::ranges::any_of(later, [&](const Use& b) {
      return std::ranges::any_of(earlier, [&](const Use& a) {
        return a.memory == b.memory && (a.is_write || b.is_write) && !are_own(a, b, counter);
      });
    });
  }

  const KernelDraft& draft_;
  Bindings lets_;
  /// The lets whose values come from memory, or are too large to look into.
  std::unordered_set<Var> unknown_;
};

bool accesses(const Stmt& stmt, const Memory& memory) {
  bool found = false;
  visit_accesses({stmt}, [&](const Access& access) { found |= access.memory == memory; });
  return found;
}

/// Puts `alloc` into the innermost of `loops` that holds all its uses in `block`. False if there is none.
bool sink(const Stmt& alloc, Block& block, const std::unordered_set<Var>& loops) {
  const auto is_user = [&](const Stmt& stmt) { return accesses(stmt, alloc->as<Alloc>()->memory); };
  if (std::ranges::count_if(block, is_user) != 1) return false;
  Stmt& user = *std::ranges::find_if(block, is_user);
  const auto* counted = user->as<For>();
  const auto* branch = user->as<If>();
  const bool is_virtual = counted != nullptr && loops.contains(counted->var);
  // A loop that runs in order may carry a value from one iteration to the next.
  const bool runs_once = user->as<Kernel>() != nullptr || (counted != nullptr && is_constant(counted->extent, 1)) ||
                         (branch != nullptr && branch->else_body.empty() && !branch->condition->reads_memory);
  if (!is_virtual && !runs_once) return false;
  bool has_sunk = false;
  user = map_parts(user, nullptr, [&](Block body) {
    if (body.empty()) return body;
    has_sunk = sink(alloc, body, loops);
    if (!has_sunk && is_virtual) body.insert(body.begin(), alloc);
    return body;
  });
  return has_sunk || is_virtual;
}

}  // namespace

Block order_thread_loops(const Block& body, const KernelDraft& draft) {
  return LoopOrderer(body, draft).order(body, {});
}

Block sink_into_virtual_threads(const Block& block, const std::unordered_set<Var>& loops) {
  if (loops.empty() || !holds<Alloc>(block)) return block;
  Block out;
  for (const Stmt& stmt : block)
    out.push_back(map_parts(stmt, nullptr, [&](const Block& body) { return sink_into_virtual_threads(body, loops); }));
  for (size_t i = out.size(); i-- > 0;) {
    const Stmt stmt = out[i];
    const auto* alloc = stmt->as<Alloc>();
    if (alloc != nullptr && alloc->memory->scope == Scope::Local && sink(stmt, out, loops))
      out.erase(out.begin() + static_cast<ptrdiff_t>(i));
  }
  return out;
}

}  // namespace tir2cl::frontend
