// Raises each kernel of a function to stages, which say what it computes without its threads, tiles or order of
// summing.
//
// Before:
//   with T.launch_thread("blockIdx.x", 2) as b:
//       t = T.launch_thread("threadIdx.x", 16)
//       tile = T.alloc_buffer((16,), "float32", scope="shared")
//       tile[t] = X[t]
//       B[b * 16 + t] = T.float32(0.0)
//       for j in range(16):
//           B[b * 16 + t] = B[b * 16 + t] + A[b * 16 + t, j] * tile[j]
// After:
//   stage B(i: 32):
//     total = sum(k: 16) of A[i, k] * X[k]
//     B[i] = total
//
// This file walks the host's code, and keeps each kernel that cannot be raised as an Opaque. kernel.cpp raises one
// kernel, and docs/graph.md lists its steps.

#include "graph/raise/raise.h"

#include "codegen/lower/passes.h"
#include "graph/raise/copies.h"
#include "graph/raise/kernel.h"
#include "graph/walk.h"
#include "ir/build.h"
#include "ir/scopes.h"
#include "ir/unscheduled.h"

namespace tir2cl::graph {
namespace {

/// As `ir::visit` for kernels, without the cost of looking into them.
void for_each_kernel(const ir::Block& block, const std::function<void(const ir::Stmt&)>& function) {
  for (const ir::Stmt& stmt : block) {
    if (stmt->as<ir::Kernel>() != nullptr) {
      function(stmt);
    } else {
      ir::for_each_block(stmt, [&](const ir::Block& inner) { for_each_kernel(inner, function); });
    }
  }
}

/// Whether two kernels use one local or shared memory, so that the later one may count on what the earlier one left.
bool shares_on_chip_memory(const ir::Function& function) {
  std::unordered_set<ir::Memory> seen;
  bool is_shared = false;
  for_each_kernel(function.body, [&](const ir::Stmt& stmt) {
    for (const ir::Memory& memory : ir::footprint({stmt}).all)
      is_shared |= is_on_chip(memory) && !seen.insert(memory).second;
  });
  return is_shared;
}

/// A kernel that stays opaque must not make the scheduled function look unscheduled.
ir::Kernel without_mark(ir::Kernel kernel, ir::Location /*location*/) {
  if (!ir::is_unscheduled(kernel)) return kernel;
  ir::Var& group = kernel.axes[0].var;
  const ir::Var marked = std::exchange(group, ir::make_var("group", group->type));
  kernel.body = ir::substitute(kernel.body, {{marked, ir::ref(group)}});
  return kernel;
}

/// Refuses stages that are right, but so unwieldy that no schedule would match the kernel that they came from.
void require_compact(const std::vector<Stage>& stages, const ir::Stmt& launch) {
  constexpr size_t kMaxAccumulators = 16;
  constexpr size_t kMaxGrowth = 8;
  constexpr size_t kSmallSize = 2000;
  size_t accumulators = 0;
  size_t size = 0;
  for (const Stage& stage : stages) {
    for (const Reduction& reduction : stage.reductions) accumulators += reduction.terms.size();
    for_each_expr(stage, [&](const ir::Expr& expr) { size += expr->size; });
  }
  if (accumulators > kMaxAccumulators) throw symbolic::Refusal{"its unrolled sums could not be rolled up"};
  if (size <= kSmallSize) return;
  size_t original = 0;
  ir::visit_exprs({launch}, [&](const ir::Expr&) { ++original; });
  if (size > original * kMaxGrowth)
    throw symbolic::Refusal{"each output would repeat work that its work-items now share"};
}

class Raiser {
 public:
  Raiser(const ir::Function& function, const RaiseOptions& options) : options_(options), host_(function) {}

  Nodes raise(const ir::Block& block) {
    Nodes nodes;
    for (const ir::Stmt& stmt : block) {
      host_.learn(stmt);
      const auto* branch = stmt->as<ir::If>();
      if (stmt->as<ir::Kernel>() != nullptr) {
        append_kernel(stmt, nodes);
      } else if (!ir::holds<ir::Kernel>({stmt})) {
        nodes.emplace_back(Opaque{stmt});
      } else if (branch != nullptr) {
        nodes.emplace_back(
            Branch{branch->condition, raise(branch->then_body), raise(branch->else_body), stmt->location});
      } else {
        nodes.emplace_back(Opaque{stmt, "the host launches it in a loop"});
      }
    }
    return nodes;
  }

 private:
  void append_kernel(const ir::Stmt& launch, Nodes& nodes) {
    if (options_.poll) options_.poll();
    std::vector<Stage> stages;
    try {
      const symbolic::Workspace workspace(options_.poll);
      stages = symbolic::raise_kernel(launch, host_);
      require_compact(stages, launch);
    } catch (const symbolic::Refusal& refusal) {
      const ir::Stmt simpler = symbolic::without_copies(launch);
      Nodes second_try;
      if (simpler != launch) append_kernel(simpler, second_try);
      const auto is_stage = [](const Node& node) { return std::holds_alternative<Stage>(node); };
      if (std::ranges::none_of(second_try, is_stage)) second_try = {Opaque{launch, refusal.reason}};
      std::ranges::move(second_try, std::back_inserter(nodes));
      return;
    }
    // A constant table that the kernel declares is a tensor, which the host declares.
    ir::visit({launch}, [&](const ir::Stmt& stmt) {
      const auto* alloc = stmt->as<ir::Alloc>();
      if (alloc != nullptr && alloc->memory->scope == ir::Scope::Constant) nodes.emplace_back(Opaque{stmt});
    });
    for (Stage& stage : stages) stage.layer = launch->as<ir::Kernel>()->layer;
    std::ranges::move(stages, std::back_inserter(nodes));
  }

  const RaiseOptions& options_;
  symbolic::Host host_;
};

/// Drops the allocations of local and shared memory that only raised kernels used.
void drop_unused_memory(Nodes& nodes, const std::unordered_set<ir::Memory>& used) {
  std::erase_if(nodes, [&](Node& node) {
    if (auto* branch = std::get_if<Branch>(&node)) {
      drop_unused_memory(branch->then_nodes, used);
      drop_unused_memory(branch->else_nodes, used);
    }
    const auto* opaque = std::get_if<Opaque>(&node);
    const auto* alloc = opaque != nullptr ? opaque->stmt->as<ir::Alloc>() : nullptr;
    return alloc != nullptr && is_on_chip(alloc->memory) && !used.contains(alloc->memory);
  });
}

}  // namespace

Graph raise(const ir::Function& parsed, const RaiseOptions& options) {
  // This pass reports a kernel that needs another's local memory, which would go unseen once that other is a stage.
  if (shares_on_chip_memory(parsed)) codegen::compact_memory(parsed);
  Graph graph{ir::map_kernels(codegen::settle_size_overflow(parsed), without_mark)};
  graph.nodes = Raiser(graph.signature, options).raise(graph.signature.body);
  graph.signature.body.clear();
  std::unordered_set<ir::Memory> used;
  for_each_opaque(graph.nodes, [&](const Opaque& opaque) {
    for (const ir::Memory& memory : ir::footprint({opaque.stmt}).all) used.insert(memory);
  });
  drop_unused_memory(graph.nodes, used);
  return graph;
}

bool is_unscheduled(const ir::Function& parsed) {
  bool found = false;
  for_each_kernel(parsed.body, [&](const ir::Stmt& launch) { found |= ir::is_unscheduled(*launch->as<ir::Kernel>()); });
  return found;
}

}  // namespace tir2cl::graph
