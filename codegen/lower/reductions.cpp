// Turns a TensorIR block with reduce axes into plain statements:
//
//   k = T.axis.reduce(8, j)
//   with T.init():                 if j == 0:
//       B[i] = 0             =>        B[i] = 0
//   B[i] = B[i] + A[i, k]          B[i] = B[i] + A[i, j]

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
