#pragma once

#include <optional>

#include "frontend/syntax/parser.h"

namespace tir2cl::frontend {

/// Parses one function, with its decorators, and nests its lines by indentation. Gives the Def, or reports why not.
std::optional<Statement> parse_function(std::string_view text, uint32_t first_line, Arena& arena,
                                        ir::Diagnostics& diagnostics);

/// Parses an expression that is not part of a function's own lines; its nodes are all placed at `location`.
/// `text` must outlive the result. Throws ProgramError.
const Node& parse_expression(std::string_view text, Location location, Arena& arena);

}  // namespace tir2cl::frontend
