// How much memory a call's temporaries take, and where they go. From the largest down, each temporary gets the lowest
// offset at which it meets none that is live at the same time.

#include "runtime/plan/packing.h"

#include <algorithm>

namespace tir2cl::runtime {
namespace {

/// A sub-buffer must start at a multiple of CL_DEVICE_MEM_BASE_ADDR_ALIGN, and an image at a multiple of 64 texels.
/// Neither is more than this in practice.
constexpr size_t kAlignment = 1024;

size_t round_up(size_t bytes, size_t multiple) { return (bytes + multiple - 1) / multiple * multiple; }

/// Time counts only the launches that are the first to take some temporary, so that a long host loop costs nothing.
struct Use {
  size_t position = 0;
  size_t first = 0;
  size_t last = 0;
};

/// Of the temporaries that a call takes, apart from the set-up's results, in order of first use.
std::vector<Use> find_uses(const Schedule& schedule) {
  std::vector<Use> uses;
  std::vector<size_t> entries(schedule.variables.size(), SIZE_MAX);
  size_t time = 0;
  std::vector<size_t> taken;
  for (const ScheduledLaunch& launch : schedule.launches) {
    taken.clear();
    for (const auto& arg : launch.args) {
      const size_t* position = std::get_if<size_t>(&arg);
      if (position != nullptr && *position >= schedule.param_count &&
          !schedule.variables[*position].variable->is_constant)
        taken.push_back(*position);
    }
    if (std::ranges::any_of(taken, [&](size_t position) { return entries[position] == SIZE_MAX; })) ++time;
    for (const size_t position : taken) {
      if (entries[position] == SIZE_MAX) {
        entries[position] = uses.size();
        uses.push_back({position, time});
      }
      uses[entries[position]].last = time;
    }
  }
  return uses;
}

/// Where a temporary begins and ends.
using Range = std::pair<size_t, size_t>;

/// The temporaries that have their places, by when they are live. A query gives each one once, however long it lives.
class Placed {
 public:
  explicit Placed(size_t times) : starting_(times), spanning_(2 * times) {}

  void add(const Use& use, Range range) {
    starting_[use.first].push_back(range);
    for (size_t low = leaf(use.first + 1), high = leaf(use.last + 1); low < high; low /= 2, high /= 2) {
      if (low % 2 == 1) spanning_[low++].push_back(range);
      if (high % 2 == 1) spanning_[--high].push_back(range);
    }
  }

  /// Those that are live at some time when `use` is, in order of offset.
  std::vector<Range> during(const Use& use) const {
    std::vector<Range> found;
    const auto take = [&](const std::vector<Range>& ranges) {
      found.insert(found.end(), ranges.begin(), ranges.end());
    };
    for (size_t node = leaf(use.first); node > 0; node /= 2) take(spanning_[node]);
    for (size_t time = use.first; time <= use.last; ++time) take(starting_[time]);
    std::ranges::sort(found);
    return found;
  }

 private:
  size_t leaf(size_t time) const { return starting_.size() + time; }

  /// By the time of their first use.
  std::vector<std::vector<Range>> starting_;
  /// A segment tree over the later times at which each is live.
  std::vector<std::vector<Range>> spanning_;
};

/// The place that a member of a block would take at offset 0. Nothing if the member cannot lie in a buffer.
std::optional<Place> place_for(const ScheduledVariable& sized, const DeviceInfo& device) {
  const Variable& variable = *sized.variable;
  if (!variable.block) return std::nullopt;
  // OpenCL has neither empty buffers nor empty images.
  if (!variable.is_image()) return Place{.bytes = std::max<size_t>(sized.bytes(), 1)};
  if (variable.memory != MemoryKind::Image2D || device.image_row_alignment == 0) return std::nullopt;
  Place place{.image = sized.corner().value_or(sized.image)};
  for (int64_t& extent : place.image) extent = std::max<int64_t>(extent, 1);
  place.row_pitch = round_up(place.image[0] * sized.texel_bytes(), device.image_row_alignment);
  place.bytes = place.row_pitch * place.image[1];
  return place;
}

/// The bytes of the blocks that `packing` does not replace.
size_t bytes_of_blocks(const Schedule& schedule, const Packing& packing) {
  size_t bytes = 0;
  for (const auto& [block, position] : largest_in_blocks(schedule)) {
    if (!packing.places.contains(position)) bytes += schedule.variables[position].bytes();
  }
  return bytes;
}

}  // namespace

std::map<uint32_t, size_t> largest_in_blocks(const Schedule& schedule) {
  std::map<uint32_t, size_t> largest;
  for (size_t position = 0; position < schedule.variables.size(); ++position) {
    const ScheduledVariable& sized = schedule.variables[position];
    if (!sized.variable->block) continue;
    size_t& known = largest.try_emplace(*sized.variable->block, position).first->second;
    if (sized.bytes() > schedule.variables[known].bytes()) known = position;
  }
  return largest;
}

std::optional<Packing> pack_temporaries(const Schedule& schedule, const DeviceInfo& device, size_t padding) {
  Packing packing;
  for (size_t position = 0; position < schedule.variables.size(); ++position) {
    if (const std::optional<Place> place = place_for(schedule.variables[position], device)) {
      packing.places[position] = *place;
      // A temporary that no launch takes stays at offset 0, where it must fit too.
      packing.bytes = std::max(packing.bytes, place->bytes);
    }
  }
  std::vector<Use> uses = find_uses(schedule);
  Placed placed(uses.size() + 1);
  std::erase_if(uses, [&](const Use& use) { return !packing.places.contains(use.position); });
  const auto room_for = [&](const Use& use) { return round_up(packing.places[use.position].bytes, kAlignment); };
  std::ranges::stable_sort(uses, std::greater(), room_for);
  for (const Use& use : uses) {
    const size_t room = room_for(use);
    size_t offset = 0;
    for (const auto& [begin, end] : placed.during(use)) {
      if (offset + room <= begin) break;
      offset = std::max(offset, end);
    }
    placed.add(use, {offset, offset + room});
    packing.places[use.position].offset = offset;
    packing.bytes = std::max(packing.bytes, offset + room);
  }
  const size_t replaced = bytes_of_blocks(schedule, {}) - bytes_of_blocks(schedule, packing);
  if (replaced <= packing.bytes + packing.bytes / 5 || packing.bytes + padding > device.max_allocation_bytes)
    return std::nullopt;
  return packing;
}

MemoryUse memory_use(const Schedule& schedule, const DeviceInfo& device) {
  const Packing packing = pack_temporaries(schedule, device).value_or(Packing());
  MemoryUse total{.temporaries = packing.bytes + bytes_of_blocks(schedule, packing)};
  const std::vector<Use> uses = find_uses(schedule);
  std::vector<size_t> starting(uses.size() + 1);
  std::vector<size_t> ending(uses.size() + 1);
  for (const Use& use : uses) {
    const ScheduledVariable& sized = schedule.variables[use.position];
    const size_t own = byte_size(sized.variable->dtype, sized.shape);
    starting[use.first] += own;
    ending[use.last] += own;
    if (!sized.variable->block) total.temporaries += sized.bytes();
  }
  for (size_t time = 0, live = 0; time < starting.size(); live -= ending[time++])
    total.most_live = std::max(total.most_live, live += starting[time]);
  for (const ScheduledVariable& sized : schedule.variables)
    total.constants += sized.variable->is_constant ? sized.bytes() : 0;
  return total;
}

}  // namespace tir2cl::runtime
