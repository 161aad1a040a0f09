#pragma once

#include "frontend/frontend.h"

namespace tir2cl::fuzz {

/// The first entry point of a text. Throws InputError if the text has none.
inline ir::Function first_function(std::string_view text) {
  ir::Diagnostics diagnostics;
  std::vector<ir::Function> functions = frontend::parse(text, diagnostics);
  if (functions.empty()) throw InputError("the text has no valid function");
  return std::move(functions[0]);
}

}  // namespace tir2cl::fuzz
