#include "schedule/machine.h"

namespace tir2cl::schedule {
namespace {

constexpr double kKiB = 1024;

/// The shape is that of NVIDIA's recent chips, and the costs were fitted to measurements on an H100.
constexpr Machine kNvidia{.wave = 32,
                          .schedulers = 4,
                          .cycles_per_microsecond = 1900,
                          .simd_bytes = 4,
                          .registers = 65536,
                          .waves = 64,
                          .groups = 32,
                          .shared_bytes = 200 * kKiB,
                          .cache_bytes = 128 * kKiB,
                          .item_registers = 255,
                          .largest_code = 2400,
                          .outer_cache_bytes = 32 * kKiB * kKiB,
                          .launch_microseconds = 4.5,
                          .group_cycles = 100,
                          .start_instructions = 40,
                          .texture_instructions = 3,
                          .buffer_instructions = 2,
                          .shared_instructions = 1.1,
                          .guard_instructions = 2,
                          .loop_instructions = 6,
                          .texel_cycles = 8,
                          .texture_sector_cycles = 0.2,
                          .buffer_sector_cycles = 0.4,
                          .written_sector_cycles = 1,
                          .shared_cycles = 1,
                          .cache_bytes_per_cycle = 2800,
                          .memory_bytes_per_cycle = 1450,
                          .instruction_latency = 1.3,
                          .read_latency = 400,
                          .shared_latency = 30,
                          .barrier_latency = 50,
                          .reads_in_flight = 16,
                          .base_registers = 24,
                          .live_share = 0.4,
                          .fetch_cycles = 0.5,
                          .overlap = 2.5};

/// One compute unit of an Adreno 740: 256 ALUs in two halves, each with 96 vector registers for 128 work-items.
/// Nothing here was measured. The instruction and register figures follow Mesa's code, and the rest public data.
constexpr Machine kAdreno{.wave = 128,
                          .schedulers = 2,
                          .cycles_per_microsecond = 680,
                          .simd_bytes = 4,
                          .registers = 2 * 96 * 4 * 128,
                          .waves = 16,
                          .groups = 16,
                          .shared_bytes = 32 * kKiB,
                          .cache_bytes = 2 * kKiB,
                          .item_registers = 96,
                          .fills_registers = true,
                          .largest_code = 1200,
                          .outer_cache_bytes = 512 * kKiB,
                          .launch_microseconds = 10,
                          .group_cycles = 50,
                          .start_instructions = 60,
                          .texture_instructions = 4,
                          .buffer_instructions = 7,
                          .shared_instructions = 3,
                          .guard_instructions = 3,
                          .loop_instructions = 12,
                          .texel_cycles = 8,
                          .texture_sector_cycles = 0.1,
                          .buffer_sector_cycles = 1,
                          .written_sector_cycles = 1,
                          .shared_cycles = 2,
                          .cache_bytes_per_cycle = 384,
                          .memory_bytes_per_cycle = 80,
                          .instruction_latency = 1,
                          .read_latency = 150,
                          .shared_latency = 30,
                          .barrier_latency = 150,
                          .reads_in_flight = 8,
                          .base_registers = 16,
                          .live_share = 0.6,
                          .fetch_cycles = 1,
                          .overlap = 2.5};

/// A core with 256-bit vectors, whose driver runs a group's work-items one after another between barriers.
constexpr Machine kProcessor{.wave = 1,
                             .schedulers = 1,
                             .cycles_per_microsecond = 5000,
                             .simd_bytes = 32,
                             .registers = 1 << 20,
                             .waves = 1,
                             .groups = 1,
                             .shared_bytes = 1024 * kKiB,
                             .cache_bytes = 512 * kKiB,
                             .item_registers = 128,
                             .largest_code = 120,
                             .outer_cache_bytes = 16 * kKiB * kKiB,
                             .launch_microseconds = 10,
                             .group_cycles = 200,
                             .start_instructions = 20,
                             .texture_instructions = 100,
                             .buffer_instructions = 2,
                             .shared_instructions = 2,
                             .guard_instructions = 3,
                             .loop_instructions = 4,
                             .texel_cycles = 1,
                             .texture_sector_cycles = 1,
                             .buffer_sector_cycles = 1,
                             .written_sector_cycles = 1,
                             .shared_cycles = 1,
                             .cache_bytes_per_cycle = 16,
                             .memory_bytes_per_cycle = 4,
                             .instruction_latency = 1,
                             .read_latency = 4,
                             .shared_latency = 4,
                             .barrier_latency = 60,
                             .reads_in_flight = 8,
                             .base_registers = 8,
                             .live_share = 0.2,
                             .fetch_cycles = 4,
                             .overlap = 2.5};

#define FIGURE(name) \
  Figure { #name, &Machine::name }
constexpr std::array kFitted{FIGURE(launch_microseconds),
                             FIGURE(group_cycles),
                             FIGURE(start_instructions),
                             FIGURE(texture_instructions),
                             FIGURE(buffer_instructions),
                             FIGURE(shared_instructions),
                             FIGURE(guard_instructions),
                             FIGURE(loop_instructions),
                             FIGURE(texel_cycles),
                             FIGURE(texture_sector_cycles),
                             FIGURE(buffer_sector_cycles),
                             FIGURE(written_sector_cycles),
                             FIGURE(shared_cycles),
                             FIGURE(cache_bytes_per_cycle),
                             FIGURE(memory_bytes_per_cycle),
                             FIGURE(instruction_latency),
                             FIGURE(read_latency),
                             FIGURE(shared_latency),
                             FIGURE(barrier_latency),
                             FIGURE(base_registers),
                             FIGURE(live_share),
                             FIGURE(fetch_cycles),
                             FIGURE(overlap)};
#undef FIGURE

}  // namespace

std::span<const Figure> fitted_figures() { return kFitted; }

Machine machine_of(const codegen::Target& target) {
  // Of the two, an Adreno is the nearer to any other GPU that users deploy to.
  Machine machine = !target.is_gpu ? kProcessor : target.declares_group_size ? kNvidia : kAdreno;
  machine.units = static_cast<double>(std::max<int64_t>(target.compute_units, 1));
  return machine;
}

}  // namespace tir2cl::schedule
