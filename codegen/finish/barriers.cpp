// Inserts barriers. In the IR the work-items of a group move in step, and on a GPU they do not. So a barrier must stand
// between two accesses to shared memory, one of which is a store, wherever hazards.cpp cannot show that they belong to
// one work-item or to different addresses. The double buffer here needs only one barrier for each iteration.
//
// Before:
//   for k in range(4):
//       tile[k % 2 * 16 + t] = A[k * 16 + t]
//       B[k * 16 + t] = tile[k % 2 * 16 + 15 - t]
// After:
//   for k in range(4):
//       tile[k % 2 * 16 + t] = A[k * 16 + t]
//       T.tvm_storage_sync("shared")
//       B[k * 16 + t] = tile[k % 2 * 16 + 15 - t]
//
// Each barrier goes as late as it can. A condition that differs between work-items is split around a barrier inside it,
// so that the whole group reaches the barrier.

#include <fmt/core.h>

#include <algorithm>

#include "codegen/finish/hazards.h"
#include "codegen/finish/passes.h"
#include "codegen/finish/uniformity.h"
#include "codegen/launch.h"
#include "ir/build.h"
#include "ir/mutator.h"

namespace tir2cl::codegen {
namespace {

using namespace ir;
using Accesses = std::vector<SharedAccess>;

// Comparing each access with all that are pending is quadratic, so past this many a barrier is simply placed.
constexpr size_t kMaxPending = 2048;

bool synchronises(const Block& block) { return holds<Barrier>(block) || holds<AllReduce>(block); }

void add(Accesses& to, const Accesses& more) { to.insert(to.end(), more.begin(), more.end()); }

/// What a statement does to shared memory before its first barrier and after its last.
struct Effect {
  Accesses head, tail;
  /// Whether every way through it passes a barrier.
  bool is_fence = false;

  void append(const Effect& next) {
    if (!is_fence) add(head, next.head);
    if (next.is_fence) tail.clear();
    add(tail, next.tail);
    is_fence |= next.is_fence;
  }
};

const Effect kFence{.is_fence = true};

/// Runs `block` under `condition`, but has the whole group pass its barriers.
Block predicate(const Block& block, const Expr& condition) {
  Block out;
  Block run;
  const auto flush = [&] { append(out, when(condition, std::exchange(run, {}))); };
  for (const Stmt& stmt : block) {
    const auto* let = stmt->as<Let>();
    if (let == nullptr && stmt->as<Alloc>() == nullptr && !synchronises({stmt})) {
      run.push_back(stmt);
      continue;
    }
    flush();
    if (let != nullptr && !is_safe_anywhere(let->value)) {
      append(out, bind_when(condition, *let, stmt->location));
    } else {
      out.push_back(map_parts(stmt, nullptr, [&](const Block& body) { return predicate(body, condition); }));
    }
  }
  flush();
  return out;
}

class Synchroniser : public StatementMutator {
 public:
  using StatementMutator::mutate;

 private:
  void mutate(const Stmt& stmt, Block& out) override {
    const auto* launch = stmt->as<Kernel>();
    if (launch != nullptr) {
      if (can_regroup(*launch)) return out.push_back(stmt);
      uniformity_.emplace(*launch);
      has_returned_ = false;
      effect_ = {};
    }
    if (kernel == nullptr) return Mutator::mutate(stmt, out);

    if (stmt->as<Barrier>() != nullptr || stmt->as<AllReduce>() != nullptr) {
      require_whole_group(stmt);
      if (stmt->as<Barrier>() != nullptr && !out.empty() && out.back()->as<Barrier>() != nullptr) return;
    }
    const Effect own = accesses_of(stmt);
    if (stmt->as<Store>() != nullptr && !kernel->hand_threaded && reads_what_others_write(own))
      return split_store(stmt, out);
    Block result;
    const Effect effect = visit_any(stmt, own, result);
    if (!kernel->hand_threaded &&
        (any_needs_order(effect_.tail, effect.head) || (effect_.tail.size() > kMaxPending && divergent_ == 0))) {
      place_barrier(stmt->location, out);
    }
    effect_.append(effect);
    append(out, result);
    has_returned_ |= uniformity_->leaves_early({stmt}, true);
  }

  void require_whole_group(const Stmt& stmt) const {
    if (divergent_ == 0 && !has_returned_) return;
    throw ProgramError(stmt->location,
                       fmt::format("only some work-items of a group reach this {}, so it could never complete",
                                   stmt->as<Barrier>() != nullptr ? "barrier" : "all-reduce"),
                       "move it out of the condition, loop or early return that depends on `threadIdx`");
  }

  void place_barrier(Location location, Block& out) {
    if (has_returned_) refuse(location, "after some work-items have returned");
    out.push_back(make_stmt(Barrier{}, location));
    effect_.append(kFence);
  }

  [[noreturn]] static void refuse(Location location, const char* where) {
    throw ProgramError(
        location, fmt::format("shared memory needs a barrier here, {}", where),
        "have all work-items of the group run this code, or order it yourself under `T.attr(0, \"hand_threaded\", 0)`");
  }

  Effect accesses_of(const Stmt& stmt) {
    Effect own;
    for_each_access(stmt, [&](const Access& access) {
      if (access.memory->scope == Scope::Shared) own.head.emplace_back(access, *kernel, counters_, guards, facts);
    });
    // An atomic's own read and write are reported last.
    for_each_expr(stmt, [&](const Expr& expr) {
      if (expr->op == Op::Atomic && expr->memory->scope == Scope::Shared)
        own.head.back().is_atomic = own.head.end()[-2].is_atomic = true;
    });
    own.tail = own.head;
    return own;
  }

  /// Both lists are of one trip of the enclosing loops. With `successive`, they are one trip apart in that loop.
  bool any_needs_order(const Accesses& earlier, const Accesses& later, const Var& successive = nullptr) {
    const Trips trips{counters_, successive};
    return std::ranges::any_of(later, [&](const SharedAccess& b) {
      return std::ranges::any_of(earlier, [&](const SharedAccess& a) { return hazards_.needs_order(a, b, trips); });
    });
  }

  bool reads_what_others_write(const Effect& own) {
    if (own.head.empty() || !own.head.back().is_write) return false;
    return any_needs_order({own.head.begin(), own.head.end() - 1}, {own.head.back()});
  }

  /// Has the whole group read before any of it writes.
  void split_store(const Stmt& stmt, Block& out) {
    Store store = *stmt->as<Store>();
    Block steps;
    for (Expr* part : {&store.value, store.indices.data()}) {
      if ((*part)->reads_memory) *part = hold(store.memory->name + "_next", *part, stmt->location, steps);
    }
    steps.push_back(make_stmt(std::move(store), stmt->location));
    for (const Stmt& step : steps) mutate(step, out);
  }

  Effect visit_any(const Stmt& stmt, Effect own, Block& out) {
    if (stmt->as<If>() != nullptr) return visit_branch(stmt, own, out);
    if (stmt->as<For>() != nullptr || stmt->as<While>() != nullptr) return visit_loop(stmt, own, out);
    Mutator::mutate(stmt, out);
    if (stmt->as<Barrier>() != nullptr) return kFence;
    if (stmt->as<AllReduce>() == nullptr) return own;
    std::erase_if(own.head, [](const SharedAccess& access) { return access.is_write; });
    std::erase_if(own.tail, [](const SharedAccess& access) { return !access.is_write; });
    own.is_fence = true;
    return own;
  }

  /// Visits a block that starts after `start`, and gives its effect with that of `start`.
  Effect visit_body(Block& body, const Effect& start, bool diverges) {
    Effect outer = std::exchange(effect_, start);
    divergent_ += diverges ? 1 : 0;
    body = Mutator::mutate(body);
    divergent_ -= diverges ? 1 : 0;
    return std::exchange(effect_, std::move(outer));
  }

  Effect visit_branch(const Stmt& stmt, const Effect& own, Block& out) {
    If branch = *stmt->as<If>();
    const bool diverges = uniformity_->diverges(stmt, &facts);
    Effect effect = assuming(branch.condition, true, [&] { return visit_body(branch.then_body, own, diverges); });
    // Work-items that part ways run the branches one after the other.
    Effect other = assuming(branch.condition, false,
                            [&] { return visit_body(branch.else_body, diverges ? effect : own, diverges); });
    if (!diverges) {
      out.push_back(make_stmt(std::move(branch), stmt->location));
      add(effect.head, other.head);
      add(effect.tail, other.tail);
      effect.is_fence &= other.is_fence;
      return effect;
    }
    if (!other.is_fence && !synchronises(branch.then_body) && !synchronises(branch.else_body)) {
      out.push_back(make_stmt(std::move(branch), stmt->location));
      return other;
    }
    const Expr taken = hold("taken", branch.condition, stmt->location, out);
    append(out, predicate(branch.then_body, taken));
    append(out, predicate(branch.else_body, negate(taken)));
    return other;
  }

  Effect visit_loop(const Stmt& stmt, const Effect& own, Block& out) {
    const auto* counted = stmt->as<For>();
    const bool diverges = uniformity_->diverges(stmt, &facts);
    const Interval trips = counted != nullptr ? facts.range(facts.simplify(counted->extent)) : Interval{};
    const Facts::Scope scope(facts);
    if (counted != nullptr) count(counted->var, counted->min, counted->extent);
    Block body = counted != nullptr ? counted->body : stmt->as<While>()->body;
    const Var counter = counted != nullptr && !uniformity_->varies(ref(counted->var)) ? counted->var : nullptr;
    if (counter) counters_.push_back(counter);
    Effect effect = visit_body(body, own, diverges);
    if (counter) counters_.pop_back();
    // A jump may leave from the middle, with anything pending.
    if (holds<Jump>(body)) {
      visit(body, [&](const Stmt& inner) { add(effect.tail, accesses_of(inner).head); });
      effect.is_fence = false;
    }
    // If every trip passes a barrier, then its end can meet only the start of the next.
    if (!kernel->hand_threaded && trips.high > 1 &&
        any_needs_order(effect.tail, effect.head, effect.is_fence ? counter : nullptr)) {
      if (has_returned_) refuse(stmt->location, "after some work-items have returned");
      // A while loop reads its condition before the top of its body.
      body.insert(body.begin(), make_stmt(Barrier{}, stmt->location));
      if (counted == nullptr && !own.head.empty()) body.push_back(body.front());
      effect.head = own.head;
      effect.is_fence = !holds<Jump>(body);
    }
    effect.is_fence &= trips.low > 0;
    if (counted == nullptr) add(effect.tail, own.head);
    if (!diverges || !synchronises(body)) {
      out.push_back(map_parts(stmt, nullptr, [&](const Block&) { return body; }));
      return effect;
    }
    if (counted == nullptr || holds<Jump>(body) || trips.high > kMaxTrips)
      refuse(stmt->location, "in a loop that work-items leave at different times");
    // Every work-item goes round as often as any might.
    const Var step = make_var("step", counted->var->type);
    const Expr first = hold("first", counted->min, stmt->location, out);
    const Expr extent = hold("count", counted->extent, stmt->location, out);
    Block inner{make_stmt(Let{counted->var, first + ref(step)}, stmt->location)};
    append(inner, predicate(body, less(ref(step), extent)));
    out.push_back(loop(For::Serial, step, static_cast<int64_t>(trips.high), std::move(inner), stmt->location));
    return effect;
  }

  static constexpr int64_t kMaxTrips = 1 << 16;

  Hazards hazards_;
  std::optional<Uniformity> uniformity_;
  /// Of the enclosing loops whose counter has one value for the whole group.
  std::vector<Var> counters_;
  /// Of the current block so far.
  Effect effect_;
  /// How many of the enclosing statements part the group.
  int divergent_ = 0;
  bool has_returned_ = false;
};

}  // namespace

Function insert_barriers(Function function) {
  return map_kernels(Synchroniser().mutate(std::move(function)), [](Kernel kernel, Location) {
    kernel.hand_threaded = !can_regroup(kernel);
    return kernel;
  });
}

}  // namespace tir2cl::codegen
