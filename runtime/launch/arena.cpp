#include "runtime/launch/arena.h"

namespace tir2cl::runtime {

void Arena::resize(const Schedule& schedule, const FunctionOptions& options, std::vector<Storage>& storage) {
  if (options.guard_buffers) return;
  for (const auto& [block, position] : largest_in_blocks(schedule))
    blocks_.try_emplace(block, device_).first->second.resize(schedule.variables[position], position, options);
  for (size_t position = 0; position < storage.size(); ++position) {
    const ScheduledVariable& sized = schedule.variables[position];
    if (sized.variable->block) storage[position].place_in(blocks_.at(*sized.variable->block), sized);
  }
}

}  // namespace tir2cl::runtime
