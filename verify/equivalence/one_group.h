#pragma once

#include <optional>
#include <vector>

#include "verify/interpreter/interpreter.h"

namespace tir2cl::verify {

/// A function cut down to the work that one output element needs, so that many inputs can be tried on it.
struct OneGroup {
  /// Its last kernel runs only the work-group that stores the element.
  ir::Function function;
  /// For each element of the parameter, whether that group stores it.
  std::vector<bool> stores;
};

/// Gives nothing unless the function ends in a kernel of several groups which alone writes the parameter, at places
/// that no data decides. `options` has the symbolic sizes.
std::optional<OneGroup> one_group(const ir::Function& function, size_t param, size_t element,
                                  const ir::interpreter::Options& options);

}  // namespace tir2cl::verify
