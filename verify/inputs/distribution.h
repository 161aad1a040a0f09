#pragma once

#include <algorithm>
#include <random>
#include <string>
#include <vector>

#include "runtime/tensor.h"

namespace tir2cl::verify {

/// A way to draw one tensor. Each value becomes the `nearest` of the tensor's type.
struct Distribution {
  static Distribution all(double value) { return {{value}}; }
  static Distribution between(double a, double b) { return {{}, std::min(a, b), std::max(a, b)}; }

  /// One of these; or if there are none, any value from `low` to `high`.
  std::vector<double> choices;
  double low = 0;
  double high = 0;
  /// The share of the elements that are drawn so. The others are zero, or keep their ordinary values.
  double share = 1;
  bool keeps_others = false;

  /// `tensor` holds the ordinary values.
  void fill(runtime::Tensor& tensor, std::mt19937_64& random) const;
  /// As in `from -16 to 16`.
  std::string describe(runtime::DType dtype) const;
};

/// The value of the type that is nearest to `value`. It is finite if `value` is.
runtime::Scalar nearest(runtime::DType dtype, double value);

/// From 0 to below 1, the same on every machine.
inline double fraction(std::mt19937_64& random) { return static_cast<double>(random() >> 11) * 0x1p-53; }

}  // namespace tir2cl::verify
