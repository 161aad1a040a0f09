#pragma once

#include <string_view>
#include <vector>

#include "ir/stmt.h"

namespace tir2cl::frontend {

/// Reads printed TIR and gives its entry points in order, under distinct names. Each passes `ir::verify`.
/// Faults are appended to `diagnostics` in order of line, and a function with an error is left out.
/// If `only` is the name of an entry point, the others are looked at for their syntax alone.
std::vector<ir::Function> parse(std::string_view text, ir::Diagnostics& diagnostics, std::string_view only = {});

}  // namespace tir2cl::frontend
