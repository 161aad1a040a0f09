#pragma once

#include <cstdint>
#include <map>
#include <variant>
#include <vector>

#include "runtime/plan/plan.h"
#include "runtime/tensor.h"

namespace tir2cl::runtime {

/// The most steps that one call may take, loops counted out.
inline constexpr size_t kMaxHostSteps = 1'000'000;

struct ScheduledVariable {
  const Variable* variable = nullptr;
  Shape shape;
  Shape image;

  /// Of its buffer or its image.
  size_t bytes() const;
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

/// For each block of the arena, the position in `variables` of its largest member.
std::map<uint32_t, size_t> largest_in_blocks(const Schedule& schedule);

/// A function's memory on the device, in bytes, apart from its inputs and results.
struct MemoryUse {
  /// The constant parameters, and what the set-up makes of them.
  size_t constants = 0;
  /// What is allocated for the other temporaries, and the most of them that are live at once.
  size_t temporaries = 0;
  size_t most_live = 0;
};
MemoryUse memory_use(const Schedule& schedule);

}  // namespace tir2cl::runtime
