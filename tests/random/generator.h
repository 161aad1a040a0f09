#pragma once

#include <string>

#include "tests/random/expressions.h"

namespace tir2cl::random {

/// A well-typed function with a defined result: it has no races, and reads nothing unwritten. It may read outside.
/// With `layers_only`, every kernel is a layer that the tuner has schedules for.
std::string generate(Choices& choices, const std::string& name, bool layers_only = false);

/// The parts of `generate`. Each writes kernels that fill one new tensor, and gives that tensor.
struct Generator {
  Choices& choices;
  Script script;
  Expressions expressions{choices, script};

  Tensor any_kernel(bool is_result);
  Tensor padded_convolution(bool is_result);
  Tensor matrix_product(bool is_result);
  /// These three write scheduled TensorIR, and are the whole function. The first sums the rows of a matrix.
  void scheduled_reduction();
  /// Sums over sliding windows, through a cache that may keep what earlier iterations fetched.
  void scheduled_windows();
  /// Each iteration of a loop computes its value from that of an earlier one.
  void scheduled_recurrence();

  Tensor add_output(const Tensor& tensor, bool is_result) {
    return is_result ? script.add_parameter(tensor) : script.add_temporary(tensor);
  }
};

}  // namespace tir2cl::random
