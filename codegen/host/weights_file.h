#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "runtime/plan/plan.h"
#include "runtime/tensor.h"

namespace tir2cl::codegen {

/// The file from which generated C loads a function's constants: a line of text, and then their bytes in order.
struct WeightsLayout {
  /// Throws InputError for a constant whose shape is symbolic.
  explicit WeightsLayout(const runtime::FunctionPlan& function);

  /// Ends in a hash of the constants' names, types and shapes, so that the file of another model is refused.
  std::string first_line;
  /// For each parameter that is a constant, where its bytes start.
  std::vector<size_t> offsets;
  size_t bytes = 0;
};

/// `values` has an entry per parameter, and a tensor for each constant.
std::string weights_file(const runtime::FunctionPlan& function, std::span<const std::optional<runtime::Tensor>> values);

}  // namespace tir2cl::codegen
