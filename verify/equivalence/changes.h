#pragma once

#include <array>
#include <set>

#include "ir/stmt.h"

namespace tir2cl::verify {

struct Change {
  ir::Stmt stmt;
  /// The line of the kernel that the statement stands in, or 0.
  uint32_t kernel_line = 0;
  /// Of the branches that it stands in.
  ir::Exprs conditions;
};

/// For each of two functions, the statements that the other lacks, in order. A statement is taken without the blocks
/// inside it. Layout, comments and consistent renaming make no change. If statements were only moved, the first of
/// them is the change.
std::array<std::vector<Change>, 2> find_changes(const ir::Function& first, const ir::Function& second);

/// The lines of `second` whose statements stand on one of `lines` in `first`.
std::set<uint32_t> corresponding_lines(const ir::Function& first, const std::set<uint32_t>& lines,
                                       const ir::Function& second);

}  // namespace tir2cl::verify
