#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "ir/stmt.h"

namespace tir2cl::ir {

struct Listing {
  /// What `to_string` gives.
  std::string text;
  /// The line on which each statement starts, counted from 1, in the order of `visit`.
  std::vector<uint32_t> lines;
};

Listing to_listing(const Function& function);

}  // namespace tir2cl::ir
