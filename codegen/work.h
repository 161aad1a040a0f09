#pragma once

#include "ir/stmt.h"

namespace tir2cl::codegen {

/// Estimates of what a kernel does, without the work-items and iterations that a condition on their position turns off.
/// They take both sides of any other condition, and the middle work-item's trips of a loop whose length varies.
/// Each is an int64 expression that the host can evaluate.
struct Work {
  /// Float operations, lane by lane. Zero if data decides how many there are.
  ir::Expr flops;
  /// What it reads and writes of global memory and textures, but of each at most its size.
  ir::Expr bytes;
};

Work estimate_work(const ir::Kernel& kernel);

}  // namespace tir2cl::codegen
