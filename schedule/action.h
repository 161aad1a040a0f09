#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

namespace tir2cl::schedule {

/// One step from a stage towards a kernel. docs/scheduling.md takes a convolution through every kind.
///
/// The first six kinds take a factor of `amount` from what remains of an axis, from the inside out. So `tile x 4; bind
/// x 8` gives each work-item four neighbours, and `bind x 8; tile x 4` gives it every eighth element. A factor need not
/// divide the axis, except for Vectorize. At the end, what remains of a spatial axis counts work-groups, and what
/// remains of a reduction axis is a loop.
struct Action {
  enum Kind : uint8_t {
    /// The lanes of the vectors that a work-item computes with. A schedule has at most one. On an axis of the first
    /// reduction, each lane keeps a partial result.
    Vectorize,
    /// Outputs that one work-item keeps in registers.
    Tile,
    /// Work-items of a group. Those of an earlier Bind or Split are nearer neighbours.
    Bind,
    /// Steps of a reduction that are written out.
    Unroll,
    /// Work-items of a group that share a reduction. The same work-items serve every Split of a schedule. They may
    /// also share a spatial axis on which no reduction depends, such as the columns of a softmax.
    Split,
    /// Steps of a reduction that a loop takes between two fetches into shared memory.
    Loop,
    /// Appends what remains of the axis numbered `amount` to this one.
    Fuse,
    /// Makes what remains of the axis the fastest: the innermost loop, or the first dimension of the grid.
    Reorder,
    /// Has the group fetch an operand into shared memory. An `amount` of 2 asks for double buffering.
    Cache,
    /// Has each work-item read an operand into registers one trip of the innermost loop before it is needed.
    Prefetch,
  };

  Kind kind = Tile;
  /// A position in `Workload::axes`, or for Cache and Prefetch in the operands of the first phase.
  size_t subject = 0;
  int64_t amount = 0;

  bool is_about_operand() const { return kind >= Cache; }
  bool operator==(const Action&) const = default;
  bool operator<(const Action& other) const {
    return std::tie(kind, subject, amount) < std::tie(other.kind, other.subject, other.amount);
  }
};

using Schedule = std::vector<Action>;

std::string_view name_of(Action::Kind kind);

/// The form that records keep, with numbers for axes and operands, as in `vectorize 3 4; bind 2 32`.
std::string to_string(const Schedule& schedule);

/// The reverse of `to_string`. It gives nothing for any other text, and does not ask whether the schedule is valid.
std::optional<Schedule> parse_schedule(const std::string& text);

}  // namespace tir2cl::schedule
