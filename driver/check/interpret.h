#pragma once

#include <vector>

#include "ir/interpreter/interpreter.h"
#include "runtime/arguments.h"

namespace tir2cl::driver {

/// `signature`, with steps that mention each symbolic size.
runtime::FunctionPlan signature_of(const ir::Function& function);

/// The position of the parameter that is this memory, if one is.
std::optional<size_t> find_param(const ir::Function& function, const ir::Memory& memory);

/// Runs the reference interpreter, and updates `arguments.tensors`. `is_blank` says for each parameter whether it
/// is an output that holds nothing yet. The sizes in `options` are taken from `arguments.bindings`.
ir::interpreter::Outcome interpret(const ir::Function& function, runtime::Arguments& arguments,
                                   const std::vector<bool>& is_blank, ir::interpreter::Options options = {});

ir::Diagnostics diagnostics_of(const ir::interpreter::Outcome& outcome);

}  // namespace tir2cl::driver
