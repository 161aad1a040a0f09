#pragma once

#include <string>

#include "tests/random/expressions.h"

namespace tir2cl::random {

/// A well-typed function with a defined result: it has no races, and reads nothing unwritten. It may read outside.
std::string generate(Choices& choices, const std::string& name);

/// The parts of `generate`. Each writes kernels that fill one new tensor, and gives that tensor.
struct Generator {
  Choices& choices;
  Script script;
  Expressions expressions{choices, script};

  Tensor any_kernel(bool is_result);
  Tensor padded_convolution(bool is_result);
  Tensor matrix_product(bool is_result);
  /// A sum over the rows of a matrix, as scheduled TensorIR. It is the whole function.
  void scheduled_reduction();

  Tensor add_output(const Tensor& tensor, bool is_result) {
    return is_result ? script.add_parameter(tensor) : script.add_temporary(tensor);
  }
};

}  // namespace tir2cl::random
