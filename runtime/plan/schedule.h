#pragma once

#include <cstdint>
#include <variant>
#include <vector>

#include "runtime/plan/plan.h"
#include "runtime/tensor.h"

namespace tir2cl::runtime {

/// The most steps that one call may take, loops counted out.
inline constexpr size_t kMaxHostSteps = 1'000'000;

/// Every image is RGBA.
inline constexpr size_t kTexelChannels = 4;

struct ScheduledVariable {
  const Variable* variable = nullptr;
  Shape shape;
  Shape image;

  /// Of its buffer or its image.
  size_t bytes() const;
  /// Of one texel of its image.
  size_t texel_bytes() const;
  /// The width, height and any layers of the corner that a texture takes in the image of its block. Nothing if the
  /// variable is not such a texture, or if its shape does not say which texels it takes.
  std::optional<Shape> corner() const;
};

struct ScheduledLaunch {
  const Launch* step = nullptr;
  /// A number is a position in `Schedule::variables`.
  std::vector<std::variant<size_t, Scalar>> args;
  std::vector<uint64_t> global;
  std::vector<uint64_t> local;
  int64_t flops = 0;
  int64_t bytes = 0;
};

/// A function's plan for particular sizes and scalars, with the host's steps done. It points into that plan.
struct Schedule {
  /// The parameters, then the temporaries.
  std::vector<ScheduledVariable> variables;
  size_t param_count = 0;
  /// In order, and without the empty ones.
  std::vector<ScheduledLaunch> launches;
  /// These are no part of a call.
  std::vector<ScheduledLaunch> set_up;
};

/// Throws InputError for a failed assertion, a missing value, or sizes that make no sense.
Schedule make_schedule(const FunctionPlan& function, const Bindings& bindings);

}  // namespace tir2cl::runtime
