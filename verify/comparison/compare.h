#pragma once

#include <cstddef>
#include <optional>
#include <span>

#include "ir/stmt.h"
#include "runtime/plan/plan.h"
#include "runtime/tensor.h"

namespace tir2cl::verify {

/// A value passes if it is within `atol + rtol * |expected|`. NaN matches NaN, and an infinity matches itself.
struct Tolerance {
  double rtol = 0;
  double atol = 0;
};

/// The parts of a Tolerance that the user has chosen.
struct ToleranceOverrides {
  std::optional<double> rtol;
  std::optional<double> atol;

  bool any() const { return rtol || atol; }
};

/// How much a function rounds.
struct Rounding {
  /// The narrowest float types that it computes anything in, and that it adds in.
  int value_bits = 64;
  int sum_bits = 64;
  /// Additions per output.
  double sum_length = 0;
  /// From `measure_rounding`. If set, it stands in for the estimate from `sum_length`.
  std::optional<double> measured_error;
  /// It has constant weights, which Winograd's algorithm may divide. Not even sums of small integers are exact then.
  bool has_weights = false;

  bool has_half_sums() const { return sum_bits == 16 && sum_length > 0; }
};

/// The distance from 1 to the next float of this width.
double epsilon(int bits);

Rounding rounding_of(const ir::Function& function, double sum_length);

/// An estimate for kernels whose TIR is not at hand.
Rounding rounding_of(const runtime::FunctionPlan& function, const runtime::Bindings& bindings);

/// Allows for fused multiply-add, reordered sums and a device's maths functions. It is zero for integers.
/// `from_small_integers` says that the inputs were such; if `expected` then shows that the sums were exact, their
/// length earns no allowance.
Tolerance default_tolerance(const runtime::Tensor& expected, const Rounding& rounding, bool from_small_integers,
                            const ToleranceOverrides& overrides = {});

struct Comparison {
  size_t elements = 0;
  /// Elements that are not the same bit for bit; all NaNs count as one value.
  size_t unequal = 0;
  /// Elements that are out of tolerance.
  size_t wrong = 0;
  Tolerance tolerance;
  /// If any is unequal: the row-major position of the one that is furthest out, and its two values.
  size_t worst = 0;
  runtime::Scalar expected;
  runtime::Scalar actual;

  bool passed() const { return wrong == 0; }
};

/// Compares tensors of one dtype and size. `slack`, unless it is empty, adds to each element's tolerance.
Comparison compare(const runtime::Tensor& expected, const runtime::Tensor& actual, Tolerance tolerance,
                   std::span<const double> slack = {});

/// How far another right result may lie from `rounded`, going by the errors that this one has against `precise`.
/// It is relative to an element's magnitude plus the median one. Elements that are not finite are left out.
double measure_rounding(const runtime::Tensor& precise, const runtime::Tensor& rounded);

/// Of a sample of the elements.
double share_of_nan(const runtime::Tensor& tensor);
/// False for an empty tensor.
bool is_all_nan(const runtime::Tensor& tensor);

/// How far apart two values are, which are floats or of one dtype: 0 for two NaNs, and infinity for only one.
double distance(runtime::Scalar a, runtime::Scalar b);

}  // namespace tir2cl::verify
