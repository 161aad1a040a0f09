// Expands virtual threads. They advance together as work-items do, so each statement gets a loop over them, and each
// virtual thread gets its own part of every local memory. A statement that is the same for all of them, such as a
// barrier, runs once.
//
// Before:
//   with T.launch_thread("vthread", 2) as v:
//       own = T.alloc_buffer((1,), "float32", scope="local")
//       own[0] = A[v * 32 + t]
//       B[v * 32 + t] = own[0]
// After:
//   own = T.alloc_buffer((2,), "float32", scope="local")
//   for v in T.unroll(2):
//       own[v] = A[v * 32 + t]
//   for v in T.unroll(2):
//       B[v * 32 + t] = own[v]

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "codegen/finish/passes.h"
#include "codegen/lower/passes.h"
#include "ir/build.h"
#include "ir/fold.h"
#include "ir/walk.h"

namespace tir2cl::codegen {
namespace {

using namespace ir;

constexpr int64_t kMaxExpandedElements = 1 << 20;

/// Expands one virtual thread loop, inside which no other is left.
class Expander {
 public:
  Expander(const For& counted, Location location) : loop_(counted), location_(location) {}

  Block run() {
    const auto extent = as_int(loop_.extent);
    if (!extent) throw ProgramError(location_, "a virtual thread needs a constant extent");
    if (*extent <= 0) return {};
    if (*extent == 1) return substitute(loop_.body, {{loop_.var, loop_.min}});
    count_ = *extent;
    const Block body = inline_lets(loop_.body, is_small_arithmetic);
    visit(body, [&](const Stmt& stmt) {
      if (const auto* alloc = stmt->as<Alloc>(); alloc != nullptr && alloc->memory->scope == Scope::Local)
        copies_[alloc->memory] = copies_of(alloc->memory);
    });
    const Block expanded = map_accesses(body, [&](Memory& memory, Exprs& indices, Type type) {
      const auto found = copies_.find(memory);
      if (found == copies_.end()) return;
      memory = found->second;
      indices[0] = indices[0] + which() * (*as_int(memory->shape[0]) / count_ * memory->type.bits / type.bits);
    });
    return distribute(replace_memories(expanded, copies_), boolean(true));
  }

 private:
  Expr which() const { return cast(kInt32, ref(loop_.var) - loop_.min); }

  Memory copies_of(const Memory& memory) const {
    const int64_t size = *as_int(memory->shape[0]);
    if (count_ > kMaxExpandedElements / size) {
      throw ProgramError(
          location_,
          fmt::format("{} virtual threads would each need a copy of `{}`, which is more than {} elements in all",
                      count_, memory->name, kMaxExpandedElements));
    }
    return make_memory(memory->name, memory->type, Scope::Local, size * count_);
  }

  /// Keeps each virtual thread's `value` in an array, and gives the expression that reads it.
  Expr keep(const std::string& name, const Expr& value, const Expr& condition, Block& out) {
    const int lanes = value->type.lanes;
    const Memory array = copies_of(make_memory(name, value->type, Scope::Local, lanes));
    const Expr index = dense(which() * lanes, lanes);
    out.push_back(make_stmt(Alloc{array}, location_));
    Block steps;
    const Expr kept = value->op == Op::Atomic ? hold(name, value, location_, steps) : value;
    steps.push_back(store(array, index, kept, location_));
    repeat(steps, condition, out);
    return read(array, index);
  }

  void repeat(Block body, const Expr& condition, Block& out) const {
    visit(body, [&](const Stmt& stmt) {
      if (const auto* jump = stmt->as<Jump>(); jump != nullptr && jump->kind == Jump::Return) {
        throw ProgramError(stmt->location, "only some virtual threads would return here",
                           "put the rest under an `if` instead");
      }
    });
    const Location location = body.back()->location;
    out.push_back(
        make_stmt(For{For::Unrolled, loop_.var, loop_.min, loop_.extent, when(condition, std::move(body))}, location));
  }

  /// How far a scalar index moves from one virtual thread to the next. Nothing unless it plainly moves in equal steps.
  std::optional<double> stride_of(const Expr& index) const {
    if (!uses(index, loop_.var)) return 0;
    if (index->var) return 1;
    if (index->op == Op::Cast && index->type.bits >= index->args[0]->type.bits) return stride_of(index->args[0]);
    if (index->op != Op::Add && index->op != Op::Sub && index->op != Op::Mul) return std::nullopt;
    const std::optional<double> left = stride_of(index->args[0]);
    const std::optional<double> right = stride_of(index->args[1]);
    if (!left || !right) return std::nullopt;
    if (index->op != Op::Mul) return index->op == Op::Add ? *left + *right : *left - *right;
    const std::optional<int64_t> factor = as_int(index->args[*left != 0 ? 1 : 0]);
    return factor ? std::optional((*left + *right) * static_cast<double>(*factor)) : std::nullopt;
  }

  /// Whether no two virtual threads store to one element.
  bool keeps_threads_apart(const Store& store) const {
    return std::ranges::any_of(store.indices, [&](const Expr& index) {
      const Expr first = dense_base(index);
      return first && std::abs(stride_of(first).value_or(0)) >= index->type.lanes;
    });
  }

  /// Whether a virtual thread could see, through this store, what another has just written.
  bool reads_what_others_write(const Store& store) const {
    return !is_own(store.memory) && contains(store.value, [&](const Expr& part) {
      return part->memory == store.memory && !(equal(part->args, store.indices) && keeps_threads_apart(store));
    });
  }

  /// Whether this is a loop or a branch that all virtual threads go through alike.
  bool is_taken_together(const Stmt& stmt) const {
    if (const auto* branch = stmt->as<If>()) return !uses(branch->condition, loop_.var);
    const auto* counted = stmt->as<For>();
    return counted != nullptr && !uses(counted->min, loop_.var) && !uses(counted->extent, loop_.var) &&
           !holds<Jump>(counted->body);
  }

  bool is_own(const Memory& memory) const {
    return std::ranges::any_of(copies_, [&](const auto& entry) { return entry.second == memory; });
  }

  /// Whether the results could change if each virtual thread ran a whole loop or branch before the next one started.
  bool needs_lockstep(const Stmt& stmt) const {
    const Footprint touched = footprint({stmt});
    size_t writes = 0;
    bool reads_back = false;
    visit_accesses({stmt}, [&](const Access& access) {
      if (!access.is_write || is_own(access.memory)) return;
      ++writes;
      reads_back |= touched.read.contains(access.memory);
    });
    return writes > 1 || reads_back || (writes == 1 && (holds<For>({stmt}) || holds<While>({stmt})));
  }

  /// The largest value of `value` among `count` virtual threads, from the one numbered `first` on.
  Expr largest(const Expr& value, int64_t first, int64_t count) const {
    if (count == 1) return substitute(value, {{loop_.var, loop_.min + first}});
    return binary(Op::Max, largest(value, first, count / 2), largest(value, first + count / 2, count - count / 2));
  }

  /// Runs a loop whose bounds differ among the virtual threads, for as many trips as the longest needs.
  void distribute_uneven(const For& counted, Location location, const Expr& condition, Block& out) {
    const auto settled = [&](const char* name, const Expr& bound) {
      const Expr value = guarded(condition, bound);
      return value->reads_memory ? keep(name, value, boolean(true), out) : value;
    };
    const Expr start = settled("start", counted.min);
    const Expr trips = settled("trips", counted.extent);
    const Var trip = make_var(counted.var->name, counted.var->type);
    const Block body = distribute(substitute(counted.body, {{counted.var, start + ref(trip)}}), less(ref(trip), trips));
    out.push_back(
        make_stmt(For{For::Serial, trip, constant(trip->type, 0), largest(trips, 0, count_), body}, location));
  }

  Block distribute(const Block& block, const Expr& condition) {
    Block out;
    const BlockMap inside = [&](const Block& body) { return distribute(body, condition); };
    for (const Stmt& original : block) {
      const Stmt stmt = kept_.empty() ? original : substitute(Block{original}, kept_)[0];
      const auto* let = stmt->as<Let>();
      const auto* store = stmt->as<Store>();
      const auto* branch = stmt->as<If>();
      const bool is_effect = stmt->as<Evaluate>() != nullptr || (let != nullptr && let->value->op == Op::Atomic);
      const bool is_common =
          !is_effect && !uses({stmt}, loop_.var) &&
          (!uses(condition, loop_.var) || stmt->as<Barrier>() != nullptr || stmt->as<Alloc>() != nullptr);
      if (is_common && !holds<Evaluate>({stmt})) {
        out.push_back(stmt);
      } else if (let != nullptr) {
        kept_[let->var] = keep(let->var->name, let->value, condition, out);
      } else if (store != nullptr && reads_what_others_write(*store)) {
        const Expr value = keep(store->memory->name + "_next", store->value, condition, out);
        repeat({make_stmt(Store{store->memory, store->indices, value}, stmt->location)}, condition, out);
      } else if (is_taken_together(stmt)) {
        out.push_back(map_parts(stmt, nullptr, inside));
      } else if (branch != nullptr &&
                 (holds<Barrier>({stmt}) || touches({stmt}, Scope::Shared) || needs_lockstep(stmt))) {
        const Expr taken =
            branch->condition->reads_memory ? keep("taken", branch->condition, condition, out) : branch->condition;
        append(out, distribute(branch->then_body, both(condition, taken)));
        append(out, distribute(branch->else_body, both(condition, negate(taken))));
      } else if ((stmt->as<For>() == nullptr && stmt->as<While>() == nullptr) || !needs_lockstep(stmt)) {
        repeat({stmt}, condition, out);
      } else if (stmt->as<For>() != nullptr && !holds<Jump>({stmt})) {
        distribute_uneven(*stmt->as<For>(), stmt->location, condition, out);
      } else {
        throw ProgramError(stmt->location, "virtual threads that store in this loop could leave it at different times",
                           "use a `for` loop with no `break` or `continue`, or work-items in place of virtual threads");
      }
    }
    return out;
  }

  const For& loop_;
  Location location_;
  int64_t count_ = 1;
  std::unordered_map<Memory, Memory> copies_;
  Bindings kept_;
};

bool is_virtual_thread(const Stmt& stmt) {
  return stmt->as<For>() != nullptr && stmt->as<For>()->kind == For::VirtualThread;
}

}  // namespace

Function expand_virtual_threads(Function function, const Context& context) {
  bool has_any = false;
  visit(function.body, [&](const Stmt& stmt) { has_any |= is_virtual_thread(stmt); });
  // Once the copies lie side by side, an access past the end of one would land in the next.
  if (has_any) function = guard_bounds(std::move(function), context, Scope::Local);
  return map_kernels(std::move(function), [&](Kernel kernel, Location) {
    const auto expand = [](const Stmt& stmt, Block& out) {
      append(out, is_virtual_thread(stmt) ? Expander(*stmt->as<For>(), stmt->location).run() : Block{stmt});
    };
    Block body;
    const Block code = rewrite(has_any ? rewrite(kernel.body, expand) : kernel.body, [&](const Stmt& stmt, Block& out) {
      Block& destination = stmt->as<Alloc>() != nullptr ? body : out;
      destination.push_back(stmt);
    });
    append(body, code);
    kernel.body = std::move(body);
    return kernel;
  });
}

}  // namespace tir2cl::codegen
