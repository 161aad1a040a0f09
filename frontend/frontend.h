#pragma once

#include <string_view>
#include <vector>

#include "ir/stmt.h"

namespace tir2cl::frontend {

/// Reads printed TIR and gives its entry points in order, under distinct names. Each passes `ir::verify`.
/// Faults are appended to `diagnostics` in order of line, and a function with an error is left out.
std::vector<ir::Function> parse(std::string_view text, ir::Diagnostics& diagnostics);

}  // namespace tir2cl::frontend
