#include "frontend/script/scalars.h"

#include <fmt/core.h>

#include "ir/build.h"
#include "ir/walk.h"

namespace tir2cl::frontend {
namespace {

using namespace ir;

/// How a scalar is used, in order of the text.
struct Use {
  bool is_written_by_all = false;
  bool is_written_by_one = false;
  /// The number of barriers before that write.
  size_t barriers = 0;
  bool is_then_read_by_all = false;
  bool is_read_across_barrier = false;
};

struct Survey {
  std::unordered_map<Memory, Use> uses;
  std::unordered_set<Var> items;
  size_t barriers = 0;

  bool singles_out_an_item(const Expr& condition) const {
    return std::ranges::any_of(conjuncts(condition), [&](const Expr& part) {
      return part->op == Op::Equal && !part->reads_memory &&
             contains(part, [&](const Expr& leaf) { return items.contains(leaf->var); });
    });
  }

  void note(const Access& access, bool is_alone) {
    const auto found = uses.find(access.memory);
    if (found == uses.end()) return;
    Use& use = found->second;
    if (access.is_write) {
      use.is_written_by_one |= is_alone;
      use.is_written_by_all |= !is_alone;
      use.barriers = barriers;
    } else if (use.is_written_by_one && !is_alone) {
      use.is_then_read_by_all = true;
      use.is_read_across_barrier |= barriers > use.barriers;
    }
  }

  void walk(const Block& block, bool is_alone) {
    for (const Stmt& stmt : block) {
      if (const auto* kernel = stmt->as<Kernel>()) {
        for (const auto& axis : kernel->axes) {
          if (axis.tag.is_item) items.insert(axis.var);
        }
      }
      barriers += stmt->as<Barrier>() != nullptr ? 1 : 0;
      for_each_access(stmt, [&](const Access& access) { note(access, is_alone); });
      if (const auto* branch = stmt->as<If>()) {
        walk(branch->then_body, is_alone || singles_out_an_item(branch->condition));
        walk(branch->else_body, is_alone);
      } else {
        for_each_block(stmt, [&](const Block& body) { walk(body, is_alone); });
      }
    }
  }
};

}  // namespace

void recover_scalar_scopes(Function& function, std::span<const Memory> scalars) {
  if (scalars.empty()) return;
  Survey survey;
  for (const Memory& scalar : scalars) survey.uses[scalar] = {};
  survey.walk(function.body, false);
  std::unordered_map<Memory, Memory> shared;
  for (const Memory& scalar : scalars) {
    const Use& use = survey.uses[scalar];
    if (use.is_written_by_all && use.is_read_across_barrier) {
      throw ProgramError(
          scalar->location,
          fmt::format("`{}` is used as if it were shared, but this form does not say its scope", scalar->name),
          "declare it with `T.shared_scalar` or `T.local_scalar`");
    }
    if (!use.is_written_by_all && use.is_then_read_by_all) shared[scalar] = with_scope(scalar, Scope::Shared);
  }
  function.body = replace_memories(function.body, shared);
}

}  // namespace tir2cl::frontend
