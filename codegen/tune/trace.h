#pragma once

#include <array>
#include <deque>
#include <functional>
#include <map>
#include <vector>

#include "ir/stmt.h"

namespace tir2cl::codegen {

/// A scalar that a kernel computes, in terms of the elements that it reads.
struct Formula {
  enum Kind : uint8_t {
    /// An integer or boolean that the indices alone decide. It is `place[0]`.
    Number,
    /// The float constant `source`.
    Constant,
    /// An element of the memory of the Load `source`. `place` has its indices.
    Element,
    /// What `source` does to `operands`.
    Operation,
  };
  Kind kind = Number;
  ir::Type type;
  const ir::ExprNode* source = nullptr;
  std::array<int64_t, 4> place{};
  std::array<const Formula*, 4> operands{};
  /// For an element under a condition: the constant that stands in for it, and whether it does so here.
  const Formula* padding = nullptr;
  bool is_padded = false;
  /// Equal for formulas that differ only in their places and padding.
  size_t shape = 0;
};

/// Thrown where a kernel is not of a kind that can be recovered. It says why.
struct NotRecoverable {
  const char* reason;
};

/// Runs a few work-items of a simplified kernel with numbers for indices and formulas for data. Whatever the schedule
/// did, be it unrolling, tiling, staging or reducing across threads, the formula of each output shows through.
class Trace {
 public:
  /// Each item gives a value for every axis. They advance together, and must be of one group. `poll` is called
  /// often, and may throw.
  Trace(const ir::Kernel& kernel, const std::vector<std::vector<int64_t>>& items, const std::function<void()>& poll);

  /// What was last stored at a row-major position of a global memory or a texture; null if nothing was.
  const Formula* result(const ir::Memory& memory, int64_t position) const;

 private:
  class Machine;
  std::deque<Formula> formulas_;
  std::map<std::pair<const ir::MemoryNode*, int64_t>, const Formula*> results_;
};

/// The row-major position that indices name, wherever that is.
int64_t position_in(const ir::MemoryNode& memory, const std::array<int64_t, 4>& place);

/// Whether they name an element of the memory, which must have a constant size.
bool is_inside(const ir::MemoryNode& memory, const std::array<int64_t, 4>& place);

}  // namespace tir2cl::codegen
