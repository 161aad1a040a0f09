#pragma once

#include <array>
#include <optional>
#include <vector>

#include "codegen/target.h"
#include "codegen/tune/contraction.h"

namespace tir2cl::codegen {

/// A contraction with its digits in the roles that a schedule gives them:
///  - digit 0 is the lanes of a vector, and the other output digits are tiled;
///  - the sum's first digit runs over a texel or a vector of an operand, if one does;
///  - its last is the longest, and is the one that is split and looped over.
struct Arrangement : Contraction {
  /// Whether an output digit is counted by a group's columns or by its rows. The columns take the fastest digit, and
  /// those that the same operands depend on, so that a row of work-items shares the other operands.
  std::vector<bool> is_column;
};

/// Nothing if the output cannot be stored `lanes` at a time.
std::optional<Arrangement> arrange(Contraction contraction, int64_t lanes);

/// One way to compute an arrangement.
struct Schedule {
  /// Outputs per work-item along each output digit. The first is 1.
  std::vector<int64_t> tile;
  /// Whether a tile's outputs are neighbours, so that they share a window, or are spread out, so that work-items are.
  bool is_tile_dense = false;
  /// A group's columns and rows, and how many work-items share one sum.
  std::array<int64_t, 3> group{1, 1, 1};
  /// Which of those three lies along `threadIdx.x`.
  size_t fastest = 0;
  /// How many of the sum's middle digits are unrolled, and how many steps of its last.
  size_t unrolled_digits = 0;
  int64_t unrolled_steps = 1;
  /// A bit for each term operand that a group fetches together into shared memory.
  unsigned staged = 0;
};

/// How many tiles the columns, or the rows, have in all.
int64_t tile_count(const Arrangement& work, const Schedule& schedule, bool columns);

/// The kernel, with vectorised and unrolled loops as a person would write them, and no barriers yet.
ir::Kernel build_kernel(const Arrangement& work, const Schedule& schedule, ir::Location location);

/// A rough count of clock cycles, good only for choosing what to measure first. Nothing if the schedule exceeds a
/// limit or is plainly wasteful.
std::optional<double> estimate_cycles(const Arrangement& work, const Schedule& schedule, const Target& target);

}  // namespace tir2cl::codegen
