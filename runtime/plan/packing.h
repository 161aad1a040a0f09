#pragma once

#include <cstddef>
#include <map>
#include <optional>

#include "runtime/plan/schedule.h"

namespace tir2cl::runtime {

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

/// Places within one allocation for the buffers that have a `block`. Several small ones can then take the room of a
/// large one, which whole blocks do not allow.
struct Packing {
  /// By position in `Schedule::variables`.
  std::map<size_t, size_t> offsets;
  size_t bytes = 0;
};

/// Nothing if the plan's blocks take little more, since those need no sub-buffers.
std::optional<Packing> pack_buffers(const Schedule& schedule);

}  // namespace tir2cl::runtime
