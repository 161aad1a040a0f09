// Ends a loop that has barriers with a barrier, if work-items may diverge after its last one. PoCL 3.1 miscompiles such
// a loop: its optimiser copies the loop's exit into both branches, and only one work-item then takes the right one.
// Where the body starts with a barrier, rotating the loop costs nothing per iteration.
//
// Before:
//   for k in range(4):
//       T.tvm_storage_sync("shared")
//       tile[t] = A[k * 16 + t]
//       T.tvm_storage_sync("shared")
//       if t < 5:
//           B[k * 5 + t] = tile[15 - t]
// After:
//   T.tvm_storage_sync("shared")
//   for k in range(4):
//       tile[t] = A[k * 16 + t]
//       T.tvm_storage_sync("shared")
//       if t < 5:
//           B[k * 5 + t] = tile[15 - t]
//       T.tvm_storage_sync("shared")

#include <algorithm>

#include "codegen/finish/passes.h"
#include "codegen/finish/uniformity.h"
#include "ir/build.h"
#include "ir/walk.h"

namespace tir2cl::codegen {
namespace {

using namespace ir;

bool branches_apart(const Block& block, const Uniformity& uniformity) {
  bool found = false;
  visit(block, [&](const Stmt& stmt) { found |= uniformity.diverges(stmt); });
  visit_exprs(block,
              [&](const Expr& expr) { found |= expr->op == Op::IfThenElse && uniformity.varies(expr->args[0]); });
  return found;
}

void close_loop(const Stmt& stmt, const Uniformity& uniformity, Block& out) {
  const auto* counted = stmt->as<For>();
  const auto* repeat = stmt->as<While>();
  if ((counted == nullptr && repeat == nullptr) || !holds<Barrier>({stmt})) return out.push_back(stmt);
  Block body = counted != nullptr ? counted->body : repeat->body;
  const auto is_barrier = [](const Stmt& inner) { return inner->as<Barrier>() != nullptr; };
  const auto tail = std::find_if(body.rbegin(), body.rend(), is_barrier).base();
  if (!branches_apart({tail, body.end()}, uniformity)) return out.push_back(stmt);
  // A loop's own bounds or condition are read before the barrier at its top.
  bool reads_memory = false;
  for_each_expr(stmt, [&](const Expr& expr) {
    reads_memory |= expr->contents.scopes.contains(Scope::Shared) || expr->contents.scopes.contains(Scope::Global);
  });
  if (is_barrier(body.front()) && !holds<Jump>(body) && !reads_memory) {
    if (out.empty() || !is_barrier(out.back())) out.push_back(body.front());
    body.erase(body.begin());
  }
  body.push_back(make_stmt(Barrier{}, stmt->location));
  out.push_back(map_parts(stmt, nullptr, [&](const Block&) { return body; }));
}

}  // namespace

Function close_barrier_loops(Function function, const Target& target) {
  // The kernels for a named target must also run on PoCL. Those for a real GPU need not.
  if (target.is_gpu && !target.driver.empty()) return function;
  return map_kernels(std::move(function), [](Kernel kernel, Location) {
    if (!holds<Barrier>(kernel.body) || (!holds<For>(kernel.body) && !holds<While>(kernel.body))) return kernel;
    const Uniformity uniformity(kernel);
    kernel.body = rewrite(kernel.body, [&](const Stmt& stmt, Block& out) { close_loop(stmt, uniformity, out); });
    return kernel;
  });
}

}  // namespace tir2cl::codegen
