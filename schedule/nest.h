#pragma once

#include <array>
#include <optional>

#include "codegen/target.h"
#include "schedule/workload.h"

namespace tir2cl::schedule {

/// A run of `count` points along one of the stage's axes, `step` apart.
struct Run {
  size_t axis;
  double count;
  double step;
};

/// One counter of the kernel: a factor that an action took from an axis, or what remains of an axis.
struct Counter {
  /// A remainder counts as a Loop.
  Action::Kind kind = Action::Loop;
  size_t axis = 0;
  int64_t extent = 1;
  /// The phase in which the counter exists. Without one, it exists in all.
  std::optional<size_t> phase;
  /// The stage's axes that the counter moves along: several where they were fused.
  AxisSet axes = 0;
  std::vector<Run> runs;
  /// For a factor: whether it may reach past the end of what it was taken from.
  bool has_tail = false;

  bool is_in(size_t which) const { return !phase || *phase == which; }
  bool is_work_item() const { return kind == Action::Bind || kind == Action::Split; }
  /// Whether the counter's steps are written out, so that their values are in registers together.
  bool is_unrolled() const { return kind == Action::Vectorize || kind == Action::Tile || kind == Action::Unroll; }
};

/// One dimension of a cached operand: a factor on which the operand depends, or the factors of one Window together.
struct Dimension {
  /// How the fetch steps through the dimension.
  Counter counter;
  /// Positions in `Nest::factors`, each with the steps of this dimension that one of its own makes. The first makes
  /// one.
  std::vector<std::pair<size_t, int64_t>> factors;
  /// The distance between its steps in shared memory.
  int64_t stride = 0;
};

/// How a group keeps one operand in shared memory.
struct Cache {
  size_t operand = 0;
  /// In the order in which neighbouring work-items fetch them.
  std::vector<Dimension> dimensions;
  /// The elements in one copy of one value, without and with the padding that avoids bank conflicts.
  int64_t elements = 1;
  int64_t padded_elements = 1;
  /// How many elements a work-item fetches at once, and how many it reads at once afterwards.
  int64_t fetch_width = 1;
  int64_t read_width = 1;
};

/// How the work-items that share a reduction put their partial results together.
enum class Combining : uint8_t {
  None,
  /// Every work-item gets every result, as later reductions and shared spatial axes need.
  AllReduce,
  /// The partial results go through shared memory, and each work-item finishes some of the outputs.
  Exchange,
};

/// A factor of the first sum's terms that is the same for some of the steps that are written out, as the scale of a
/// group of quantised weights is. Those steps are added up first, and the factor multiplies their sum.
struct Scale {
  size_t operand = 0;
  /// How many of the innermost Unroll factors make those steps, and the number of the steps.
  size_t factors = 0;
  int64_t steps = 1;
};

/// The loops and work-items that a schedule gives a stage. The lowering and the cost model both read it.
struct Nest {
  /// In the order of their actions, so each axis's factors are listed from the inside out.
  std::vector<Counter> factors;
  /// From the fastest to the slowest, without the axes that were fused into others.
  std::vector<Counter> remainders;
  /// The extents of `threadIdx.x`, `y` and `z`, and which of them counts the work-items that share reductions.
  std::array<int64_t, 3> group{1, 1, 1};
  std::optional<size_t> split_dimension;

  std::vector<Cache> caches;
  /// 1, or 2 with double buffering.
  int64_t copies = 1;
  /// A bit for each operand of the first phase that is prefetched.
  AxisSet prefetched = 0;
  Combining combining = Combining::None;
  /// How many vectors of a work-item's tile go through shared memory at a time, for Combining::Exchange.
  int64_t exchanged_vectors = 0;
  int64_t shared_bytes = 0;

  /// The lanes of each accumulator, and the number of accumulators in a work-item's tile.
  int64_t lanes = 1;
  int64_t tile = 1;
  /// The lanes that share the terms of the first reduction.
  int64_t sum_lanes = 1;
  std::optional<Scale> scale;

  /// The position in `factors` of the steps that, together with `sum_lanes`, walk through one wide read.
  std::optional<size_t> steps_after_sum_lanes(int64_t element_bytes) const;
  int64_t items() const { return group[0] * group[1] * group[2]; }
  int64_t parts() const { return split_dimension ? group[*split_dimension] : 1; }
  bool prefetches(size_t phase, size_t operand) const {
    return phase == 0 && operand < kMaxAxes && (prefetched & only(operand)) != 0;
  }
  const Cache* cache_of(size_t phase, size_t operand) const;
};

/// The widest read that a GPU does in one instruction.
inline constexpr int64_t kVectorBytes = 16;

/// Applies the actions. Gives nothing if one does not suit its axis, or the kernel would exceed the target's limits.
std::optional<Nest> apply(const Workload& workload, const Schedule& schedule, const codegen::Target& target);

}  // namespace tir2cl::schedule
