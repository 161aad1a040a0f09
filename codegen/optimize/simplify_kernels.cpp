// Simplifies each kernel by the ranges of its variables. The pass inlines integer lets, folds conditions, narrows loop
// variables and indices to 32 bits, unrolls the loops that unrolling.cpp chooses, and eliminates dead code.
//
// Before:
//   with T.launch_thread("threadIdx.x", T.int64(32)) as t:
//       unused: T.float32 = A[t]
//       for i in T.unroll(T.int64(2)):
//           if t * T.int64(2) + i < T.int64(64):
//               B[t * T.int64(2) + i] = A[(t * T.int64(2) + i) // T.int64(2)]
// After:
//   with T.launch_thread("threadIdx.x", 32) as t:
//       B[t * 2] = A[t]
//       B[t * 2 + 1] = A[t]

#include <fmt/core.h>

#include "codegen/optimize/passes.h"
#include "codegen/optimize/unrolling.h"
#include "ir/build.h"
#include "ir/mutator.h"

namespace tir2cl::codegen {
namespace {

using namespace ir;

// Runs of one condition are joined up to this many statements.
constexpr size_t kMaxJoined = 128;

/// Drops the lets, allocations and empty statements that nothing needs. `used` gathers what the rest mentions.
Block drop_dead_code(const Block& block, std::unordered_set<const void*>& used) {
  Block out;
  for (auto position = block.rbegin(); position != block.rend(); ++position) {
    Stmt stmt = *position;
    const auto* let = stmt->as<Let>();
    const auto* alloc = stmt->as<Alloc>();
    if (let != nullptr && !used.contains(let->var.get()) && let->value->op != Op::Atomic) continue;
    if (alloc != nullptr && !used.contains(alloc->memory.get())) continue;
    if (stmt->as<If>() != nullptr || stmt->as<For>() != nullptr || stmt->as<While>() != nullptr) {
      stmt = map_parts(stmt, nullptr, [&](const Block& body) { return drop_dead_code(body, used); });
      bool is_empty = stmt->as<While>() == nullptr;
      for_each_block(stmt, [&](const Block& body) { is_empty &= body.empty(); });
      if (is_empty) continue;
    }
    if (const auto* store = stmt->as<Store>()) used.insert(store->memory.get());
    for_each_expr(stmt, [&](const Expr& expr) {
      visit(expr, [&](const Expr& part) {
        if (part->var || part->memory)
          used.insert(part->var ? static_cast<const void*>(part->var.get()) : part->memory.get());
      });
    });
    out.push_back(std::move(stmt));
  }
  return {out.rbegin(), out.rend()};
}

/// Every variable is made anew, in order of nesting: copies of a loop's body need their own, and sums sort by them.
class KernelSimplifier : public Mutator {
 public:
  KernelSimplifier(const Context& context, bool unroll) : context_(context), unroll_(unroll) {}
  using Mutator::mutate;

 private:
  Expr mutate(const Expr& expr) override { return kernel != nullptr ? facts.simplify(expr) : expr; }

  void mutate(const Stmt& stmt, Block& out) override {
    const Location at = stmt->location;
    if (const auto* launch = stmt->as<Kernel>()) return out.push_back(make_stmt(simplify(*launch, at), at));
    if (kernel == nullptr) return Mutator::mutate(stmt, out);
    if (const auto* let = stmt->as<Let>()) return simplify(*let, at, out);
    if (const auto* branch = stmt->as<If>()) return simplify(*branch, at, out);
    if (const auto* counted = stmt->as<For>()) return simplify(*counted, at, out);
    if (const auto* store = stmt->as<Store>()) {
      Store result{store->memory, store->indices, mutate(store->value)};
      for (Expr& index : result.indices) index = facts.simplify_index(index);
      return out.push_back(with_store(stmt, std::move(result)));
    }
    Mutator::mutate(stmt, out);
    if (stmt->as<AllReduce>() == nullptr) return;
    AllReduce reduce = *out.back()->as<AllReduce>();
    for (Var& thread : reduce.threads) thread = axes_.at(thread);
    out.back() = make_stmt(std::move(reduce), at);
  }

  /// A fresh variable for `old`, which counts from `min`. It and its bounds are int32 if they can be.
  Var renew(const Var& old, Expr& min, Expr& extent, Location location) {
    min = facts.simplify_index(min);
    extent = facts.simplify_index(extent);
    const bool fits = min->type == kInt32 && extent->type == kInt32 &&
                      (facts.range(min) + facts.range(extent)).within(Interval::of(kInt32));
    if (fits && old->type == kInt64)
      context_.explain(location, fmt::format("`{}` and the indices made of it are narrowed to 32 bits", old->name));
    Var var = make_var(old->name, fits ? kInt32 : old->type);
    min = facts.simplify(cast(var->type, min));
    extent = facts.simplify(cast(var->type, extent));
    facts.declare_counter(var, min, extent);
    facts.bind(old, facts.simplify(cast(old->type, is_constant(extent, 1) && !min->reads_memory ? min : ref(var))));
    return var;
  }

  Kernel simplify(const Kernel& launch, Location location) {
    const Facts::Scope scope(facts);
    Kernel result = launch;
    for (auto& axis : result.axes) {
      Expr min = constant(axis.var->type, 0);
      axis.var = axes_[axis.var] = renew(axis.var, min, axis.extent, location);
    }
    if (unroll_) unrolled_ = loops_to_unroll(launch, context_.options);
    enter(launch);
    std::unordered_set<const void*> used;
    result.body = drop_dead_code(Mutator::mutate(launch.body), used);
    kernel = nullptr;
    return result;
  }

  void simplify(const Let& let, Location location, Block& out) {
    const Expr value = mutate(let.value);
    if (value->op == Op::Const || (!value->reads_memory && learn(let.var, value))) return facts.bind(let.var, value);
    const Var var = make_var(let.var->name, let.var->type);
    if (!value->type.is_float()) facts.declare(var, facts.range(value));
    facts.bind(let.var, ref(var));
    out.push_back(make_stmt(Let{var, value}, location));
  }

  void simplify(const If& branch, Location location, Block& out) {
    const Expr condition = mutate(branch.condition);
    if (const auto known = as_int(condition)) {
      for (const Stmt& stmt : *known != 0 ? branch.then_body : branch.else_body) mutate(stmt, out);
      return;
    }
    If result{condition, assuming(condition, true, [&] { return Mutator::mutate(branch.then_body); })};
    if (!branch.else_body.empty())
      result.else_body = assuming(condition, false, [&] { return Mutator::mutate(branch.else_body); });
    // Unrolling leaves runs of one condition. Joined, their bodies can share loads.
    const auto* last = out.empty() ? nullptr : out.back()->as<If>();
    if (last != nullptr && !condition->reads_memory && equal(last->condition, condition) &&
        last->then_body.size() < kMaxJoined) {
      result.then_body.insert(result.then_body.begin(), last->then_body.begin(), last->then_body.end());
      result.else_body.insert(result.else_body.begin(), last->else_body.begin(), last->else_body.end());
      location = out.back()->location;
      out.pop_back();
    }
    out.push_back(make_stmt(std::move(result), location));
  }

  void simplify(const For& counted, Location location, Block& out) {
    const Facts::Scope scope(facts);
    For result{counted.kind, nullptr, counted.min, counted.extent};
    result.var = renew(counted.var, result.min, result.extent, location);
    const auto trips = as_int(result.extent);
    if (trips && *trips <= 0) return;
    const bool is_written_out = unrolled_.contains(&counted) || (trips == 1 && !holds<Jump>(counted.body));
    if (is_written_out && !result.min->reads_memory) {
      for (int64_t trip = 0; trip < *trips; ++trip) {
        facts.bind(counted.var, facts.simplify(cast(counted.var->type, result.min + trip)));
        for (const Stmt& stmt : counted.body) mutate(stmt, out);
      }
      return;
    }
    if (unroll_ && counted.kind == For::Unrolled) {
      context_.explain(location, "this loop is too large to unroll, and stays a loop");
      result.kind = For::Serial;
    }
    result.body = Mutator::mutate(counted.body);
    out.push_back(make_stmt(std::move(result), location));
  }

  const Context& context_;
  bool unroll_;
  std::unordered_set<const For*> unrolled_;
  std::unordered_map<Var, Var> axes_;
};

}  // namespace

Function simplify_kernels(Function function, const Context& context, bool unroll) {
  return KernelSimplifier(context, unroll).mutate(std::move(function));
}

}  // namespace tir2cl::codegen
