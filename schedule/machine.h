#pragma once

#include <span>
#include <string_view>

#include "codegen/target.h"

namespace tir2cl::schedule {

/// What the cost model knows of a device. Times are in cycles of one compute unit unless they say otherwise.
/// docs/scheduling.md says where the figures of each kind of device come from.
struct Machine {
  // The shape of the chip.
  /// Until `machine_of` has the target, this counts the units in one of the driver's compute units.
  double units = 1;
  /// The work-items that run as one, and how many such waves a unit issues an instruction for in each cycle.
  double wave = 32;
  double schedulers = 4;
  double cycles_per_microsecond = 1000;
  /// The bytes of a vector that one instruction of one work-item computes.
  double simd_bytes = 4;
  /// What a unit can hold at once: 32-bit registers, waves, groups, and bytes of shared memory and of cache.
  double registers = 65536;
  double waves = 64;
  double groups = 32;
  double shared_bytes = 0;
  double cache_bytes = 0;
  /// The registers of one work-item, beyond which the driver spills.
  double item_registers = 255;
  /// If accumulators and prefetched values take a larger share of those, the driver may keep them in memory.
  double most_held_share = 0.7;
  /// The most registers that the driver fills with reads that it starts early.
  double early_registers = 0;
  /// How early it starts a read of shared memory, beside one of global memory.
  double shared_earliness = 0.5;
  /// The share of a loop body's packed values that it decodes well before their use.
  double decoded_share = 0;
  /// What it keeps of the source and the destination of each read that fills a double buffer.
  double fetch_address_registers = 1;
  /// What a narrow value takes of the registers.
  double least_value_bytes = 2;
  /// The driver writes out all trips of a loop that comes to no more instructions than this.
  double whole_loop_size = 0;
  /// A larger group may not fit beside the registers that the driver takes, and would then be refused.
  double largest_group = 1024;
  /// The instructions in a kernel's text beyond which the driver takes too long to compile it.
  double largest_code = 0;
  /// The last cache, which all units share.
  double outer_cache_bytes = 0;

  // Costs. `bench/fit_cost_model` fits most of these to measurements.
  double launch_microseconds = 0;
  /// To start a group, and the instructions with which each work-item starts.
  double group_cycles = 0;
  double start_instructions = 0;
  /// Instructions for a read or a write with its address, for a condition around one, for each
  /// division in the address of a fetch, and for a trip of a loop.
  double texture_instructions = 0;
  double buffer_instructions = 0;
  double shared_instructions = 0;
  double guard_instructions = 0;
  double fetch_instructions = 0;
  double loop_instructions = 0;
  /// Cycles of a unit's memory pipeline, for one of each of the Features of a wave.
  double texel_cycles = 0;
  double texture_sector_cycles = 0;
  double quad_line_cycles = 0;
  double buffer_sector_cycles = 0;
  double buffer_line_cycles = 0;
  double written_sector_cycles = 0;
  double written_line_cycles = 0;
  double buffer_word_cycles = 0;
  double shared_word_cycles = 0;
  double varied_word_cycles = 0;
  double shared_cycles = 0;
  /// The share by which a product of pairs of halves is slower if one side is a single half for both lanes.
  double broadcast_cost = 0;
  /// The share by which ragged groups are slower.
  double ragged_cost = 0;
  /// For the whole chip: between the units and the last cache, and between that cache and memory.
  double cache_bytes_per_cycle = 0;
  double memory_bytes_per_cycle = 0;
  /// How long a wave waits: for one instruction after another, for a read of global or of shared memory, at a barrier.
  double instruction_latency = 0;
  double read_latency = 0;
  double shared_latency = 0;
  double barrier_latency = 0;
  /// The cycles for which a unit stands idle at a barrier, if it has only that one group to run.
  double barrier_stall = 0;
  /// How many times as long it waits for a factor of a product that it reads straight from a `float32` buffer. Such
  /// reads mostly go to the last cache.
  double factor_slowness = 1;
  /// The reads that a work-item has under way at once.
  double reads_in_flight = 0;
  /// The registers for addresses and counters, and the share of a loop body's operands that are in registers at once.
  double base_registers = 0;
  double live_share = 0;
  /// The driver may also take this many times as many registers.
  double register_doubt = 1;
  /// The share of those operands that the driver would sooner spill than read later.
  double stubborn_share = 0;
  /// Each register that spills costs this share of the kernel's instructions again.
  double spill_cost = 0;
  /// The cycles that each instruction of the kernel's text costs a unit once, to fetch it.
  double fetch_cycles = 0;
  /// The share of the last groups' writing that nothing overlaps.
  double write_exposure = 0;
  /// How much slower a scheduler issues when it has only one wave to choose from.
  double few_waves_cost = 0;
  /// How well the limits overlap. At 1 their times add up, and the larger this is, the more only the longest counts.
  double overlap = 1;
};

struct Figure {
  std::string_view name;
  double Machine::*value;
};

/// The costs, by name.
std::span<const Figure> fitted_figures();

Machine machine_of(const codegen::Target& target);

}  // namespace tir2cl::schedule
