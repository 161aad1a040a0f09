#pragma once

#include "ir/stmt.h"

namespace tir2cl::codegen {

/// Estimates of what a kernel does, which take both sides of every condition and one trip of any unknown loop.
/// Each is an int64 expression that the host can evaluate.
struct Work {
  /// Float operations, lane by lane.
  ir::Expr flops;
  /// The size of all the global memory and textures that it uses.
  ir::Expr bytes;
};

Work estimate_work(const ir::Kernel& kernel);

}  // namespace tir2cl::codegen
