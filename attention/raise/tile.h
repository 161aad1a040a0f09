#pragma once

#include "attention/raise/group.h"

namespace tir2cl::attention {

/// What one group computes, as row-major tables of terms. The keys are those of one trip of the loop.
struct Tile {
  size_t rows = 0, keys = 0, depths = 0, columns = 0;
  /// By row and depth; by key and depth; and by key and column.
  Terms queries, key_elements, values;
  /// By row and key. A score has the given term in the place of its sum of products.
  Terms scores, visible;
  double hidden = 0, initial_peak = 0, initial_total = 0;
  /// By row and column; and by row, or empty. Their values have the given term in the place of the softmax's result.
  std::vector<Write> outputs, log_sums;
};

/// Accounts for every write as a result of attention, or throws Refusal.
Tile read_tile(TermPool& pool, const std::vector<Write>& writes, Term product, Term result);

}  // namespace tir2cl::attention
