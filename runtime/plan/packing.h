#pragma once

#include <cstddef>
#include <map>
#include <optional>

#include "runtime/device.h"
#include "runtime/plan/schedule.h"

namespace tir2cl::runtime {

/// For each block of the arena, the position in `variables` of its largest member.
std::map<uint32_t, size_t> largest_in_blocks(const Schedule& schedule);

/// Where a temporary lies within the one allocation of a packing.
struct Place {
  size_t offset = 0;
  size_t bytes = 0;
  /// For an image: its width and height, and the bytes from one row to the next.
  Shape image;
  size_t row_pitch = 0;
};

/// Places within one allocation for the temporaries that have a `block`. Several small ones can then take the room of a
/// large one, and textures of different shapes can share memory, which whole blocks do not allow.
struct Packing {
  /// By position in `Schedule::variables`. It has every member of each block that it replaces.
  std::map<size_t, Place> places;
  size_t bytes = 0;
};

/// Packs the buffers, and also the 2D images if the device can lay an image over a buffer. Gives nothing if the
/// device cannot allocate the result, or if the plan's blocks take little more, since those need no sub-buffers.
std::optional<Packing> pack_temporaries(const Schedule& schedule, const DeviceInfo& device, size_t padding = 0);

/// A function's memory on the device, in bytes, apart from its inputs and results.
struct MemoryUse {
  /// The constant parameters, and what the set-up makes of them.
  size_t constants = 0;
  /// What is allocated for the other temporaries, and the most of them that are live at once.
  size_t temporaries = 0;
  size_t most_live = 0;
};
MemoryUse memory_use(const Schedule& schedule, const DeviceInfo& device);

}  // namespace tir2cl::runtime
