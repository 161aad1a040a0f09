#pragma once

#include <cstdint>
#include <vector>

namespace tir2cl::graph {

/// The matrices by which `points` multiplications give `points - taps + 1` neighbouring outputs of a filter:
///
///     outputs = output * ((filter * weights / divisors) .* (input * samples))
///
/// Every entry is exact in `float32`.
struct ToomCook {
  using Matrix = std::vector<std::vector<double>>;
  Matrix input, filter, output;
  std::vector<double> divisors;
};

/// `points` is 4 or 6, and more than `taps`.
ToomCook toom_cook(int64_t points, int64_t taps);

}  // namespace tir2cl::graph
