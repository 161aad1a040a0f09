#pragma once

#include <string_view>
#include <vector>

#include "ir/stmt.h"

namespace tir2cl::frontend {

/// Reads printed TIR and gives its entry points in order, under distinct names. Each passes `ir::verify`.
/// Faults are appended to `diagnostics` in order of line, and a function with an error is left out.
/// If `only` is the name of a function, the others are looked at for their syntax alone.
///
/// In a module that has Relax functions, those are the entry points, with the TIR functions that they call inlined.
/// `only` may still name one of its TIR functions, and with `tir_only` the Relax functions are passed over.
std::vector<ir::Function> parse(std::string_view text, ir::Diagnostics& diagnostics, std::string_view only = {},
                                bool tir_only = false);

}  // namespace tir2cl::frontend
