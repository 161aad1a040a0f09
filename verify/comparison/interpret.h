#pragma once

#include <vector>

#include "runtime/arguments.h"
#include "verify/equivalence/exact.h"
#include "verify/interpreter/interpreter.h"

namespace tir2cl::verify {

/// `signature`, with steps that mention each symbolic size.
runtime::FunctionPlan signature_of(const ir::Function& function);

/// The position of the parameter that is this memory, if one is.
std::optional<size_t> find_param(const ir::Function& function, const ir::Memory& memory);

/// The same values in another type.
runtime::Tensor converted(const runtime::Tensor& tensor, runtime::DType dtype);

/// `options`, with the function's symbolic sizes from `arguments.bindings`. Throws InputError if one is missing.
ir::interpreter::Options with_sizes(ir::interpreter::Options options, const ir::Function& function,
                                    const runtime::Arguments& arguments);

/// Runs the reference interpreter, and updates `arguments.tensors`. `is_blank` says for each parameter whether it
/// is an output that holds nothing yet. The sizes in `options` are taken from `arguments.bindings`.
ir::interpreter::Outcome interpret(const ir::Function& function, runtime::Arguments& arguments,
                                   const std::vector<bool>& is_blank, ir::interpreter::Options options = {});

/// Runs a function that `to_float64` gave on the arguments of the original, and gives every parameter.
std::vector<runtime::Tensor> interpret_widened(const ir::Function& widened, runtime::Arguments arguments,
                                               const ir::interpreter::Options& options);

/// The same arguments, for the exact test. They must outlive the result.
Call call_of(const runtime::Arguments& arguments);

ir::Diagnostics diagnostics_of(const ir::interpreter::Outcome& outcome);

}  // namespace tir2cl::verify
