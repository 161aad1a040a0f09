#pragma once

#include "codegen/options.h"
#include "ir/stmt.h"
#include "runtime/plan/plan.h"

namespace tir2cl::codegen {

/// The launches and memory of a function whose kernels have their names and arguments.
/// Short loops with fixed bounds are written out, so that most plans are a flat list.
runtime::FunctionPlan build_plan(const ir::Function& function, const Options& options);

/// Only the name and the parameters, of a function at any stage.
runtime::FunctionPlan build_signature(const ir::Function& function, const Options& options);

}  // namespace tir2cl::codegen
