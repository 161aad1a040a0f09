#pragma once

#include <string_view>

#include "attention/raise/terms.h"

namespace tir2cl::attention {

/// One direction of a table of terms: its length, and an expression for the position along it.
struct Side {
  size_t length = 1;
  ir::Expr position = ir::int32(0);
};

/// One expression that gives each term of a row-major table at that term's position. `what` names the terms in the
/// Refusal that is thrown if none is found.
ir::Expr generalise(const TermPool& pool, const Terms& table, const Side& down, const Side& across,
                    std::string_view what);

}  // namespace tir2cl::attention
