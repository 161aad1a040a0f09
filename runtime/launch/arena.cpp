#include "runtime/launch/arena.h"

#include "runtime/plan/packing.h"

namespace tir2cl::runtime {

void Arena::resize(const Schedule& schedule, const FunctionOptions& options, std::vector<Storage>& storage) {
  if (options.guard_buffers) return;
  const std::optional<Packing> packing = pack_temporaries(schedule, device_.info(), options.padding);
  const auto is_packed = [&](size_t position) { return packing && packing->places.contains(position); };
  // The old memory goes first, so that a phone need not hold both. A sub-buffer would keep its parent alive.
  for (size_t position = 0; position < storage.size(); ++position) {
    if (schedule.variables[position].variable->block) storage[position].release();
  }
  if (!packing || packing->bytes > packed_bytes_) {
    packed_ = {};
    packed_bytes_ = 0;
  }
  for (const auto& [block, position] : largest_in_blocks(schedule)) {
    if (is_packed(position)) {
      blocks_.erase(block);
    } else {
      blocks_.try_emplace(block, device_).first->second.resize(schedule.variables[position], position, options);
    }
  }
  if (packing && packed_.get() == 0) {
    packed_ = {device_, device_.allocate({.bytes = packing->bytes + options.padding, .filler = options.filler})};
    packed_bytes_ = packing->bytes;
  }
  for (size_t position = 0; position < storage.size(); ++position) {
    const ScheduledVariable& sized = schedule.variables[position];
    if (!sized.variable->block) continue;
    if (is_packed(position)) {
      storage[position].place_at(packed_.get(), packing->places.at(position), sized);
    } else {
      storage[position].place_in(blocks_.at(*sized.variable->block), sized);
    }
  }
}

}  // namespace tir2cl::runtime
