// Takes the barriers, all-reduces and shared memory out of a kernel whose groups have one work-item, so that the kernel
// can be regrouped. Such a group has nothing to synchronise, but TVM's schedules for pooling give it an all-reduce
// anyway.
//
// Before:
//   t = T.launch_thread("threadIdx.x", 1)
//   total = T.alloc_buffer((1,), "float32", scope="shared")
//   with T.attr(T.comm_reducer(lambda x, y: x + y, [T.float32(0.0)]), "reduce_scope", 0):
//       T.tvm_thread_allreduce(T.uint32(1), A[i], i != 5, total[0], t)
//   T.tvm_storage_sync("shared")
//   B[i] = total[0]
// After:
//   t = T.launch_thread("threadIdx.x", 1)
//   total = T.alloc_buffer((1,), "float32", scope="local")
//   total[0] = T.if_then_else(i != 5, A[i], T.float32(0.0))
//   B[i] = total[0]

#include "codegen/launch.h"
#include "codegen/optimize/passes.h"
#include "ir/build.h"
#include "ir/walk.h"

namespace tir2cl::codegen {
namespace {

using namespace ir;

/// More than this is better off in shared memory than in private memory.
constexpr int64_t kMaxPrivateBytes = 64;

void without_synchronisation(const Stmt& stmt, Block& out) {
  if (stmt->as<Barrier>() != nullptr) return;
  const auto* reduce = stmt->as<AllReduce>();
  if (reduce == nullptr) return out.push_back(stmt);
  Exprs values;
  for (size_t i = 0; i < reduce->values.size(); ++i) {
    const Expr own = guarded(reduce->condition, reduce->values[i], reduce->identities[i]);
    // One result may overwrite what another value reads.
    values.push_back(reduce->values.size() > 1 ? hold("own", own, stmt->location, out) : own);
  }
  for (size_t i = 0; i < values.size(); ++i)
    out.push_back(make_stmt(Store{reduce->results[i]->memory, reduce->results[i]->args, values[i]}, stmt->location));
}

}  // namespace

Function free_lone_items(Function function) {
  return map_kernels(std::move(function), [](Kernel kernel, Location) {
    const auto group = group_shape(kernel);
    if (!group || volume(*group) != 1 || can_regroup(kernel)) return kernel;
    kernel.body = rewrite(kernel.body, without_synchronisation);
    bool stays_shared = shared_memory_bytes(kernel.body) > kMaxPrivateBytes;
    // OpenCL has no atomics on private memory.
    visit_exprs(kernel.body, [&](const Expr& expr) { stays_shared |= expr->op == Op::Atomic; });
    if (stays_shared) return kernel;
    std::unordered_map<Memory, Memory> made_private;
    for (const Memory& memory : footprint(kernel.body).all) {
      if (memory->scope == Scope::Shared) made_private[memory] = with_scope(memory, Scope::Local);
    }
    kernel.body = replace_memories(kernel.body, made_private);
    return kernel;
  });
}

}  // namespace tir2cl::codegen
