#pragma once

#include <string>
#include <string_view>

#include "ir/diagnostic.h"

namespace tir2cl::ir {

/// Each message as `file:line:column: error: text`, with its line of `text`, a caret and its help. `text` is the
/// input as it was given to the front end. Past a cap, errors and warnings are only counted.
std::string render(const Diagnostics& diagnostics, std::string_view file_name, std::string_view text, bool colour);

}  // namespace tir2cl::ir
