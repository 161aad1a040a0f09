// Turns a TensorIR block with reduce axes into plain statements. The block's `init` runs where all of those axes are 0.
//
// Before:
//   with T.block("reduction"):
//       T.axis.reduce(None, k)
//       with T.init():
//           B[i] = T.float32(0.0)
//       B[i] = B[i] + A[i, k]
// After:
//   if k == 0:
//       B[i] = T.float32(0.0)
//   B[i] = B[i] + A[i, k]

#include "codegen/lower/passes.h"
#include "ir/build.h"
#include "ir/walk.h"

namespace tir2cl::codegen {

using namespace ir;

Function lower_reductions(Function function) {
  if (!holds<Reduction>(function.body)) return function;
  function.body = rewrite(function.body, [](const Stmt& stmt, Block& out) {
    const auto* reduction = stmt->as<Reduction>();
    if (reduction == nullptr) return out.push_back(stmt);
    append(out, when(is_first_step(*reduction), reduction->init));
    append(out, reduction->body);
  });
  return function;
}

}  // namespace tir2cl::codegen
