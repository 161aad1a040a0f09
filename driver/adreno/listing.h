#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace tir2cl::driver::adreno {

/// Counts of instructions as they are issued: one with `(rpt3)` counts four times, and `(nop2)` adds two nops.
struct InstructionCounts {
  int64_t all = 0;
  int64_t nops = 0;
  /// Additions, multiplications, multiply-adds, minima and maxima of floats and halves.
  int64_t float_arithmetic = 0;
  /// Reads of textures, and loads, stores and atomics on any memory.
  int64_t memory = 0;
  /// Those of `memory` that reach private memory, which holds spilled registers and arrays with a variable index.
  int64_t private_memory = 0;
  int64_t barriers = 0;

  bool operator==(const InstructionCounts&) const = default;
};

/// A loop that has no other loop inside it.
struct InnerLoop {
  /// The label of its first instruction, as in `l27`.
  std::string label;
  /// Of one trip, with both sides of every branch.
  InstructionCounts instructions;
};

/// One kernel in the Adreno's instruction set, which Mesa calls ir3.
struct Listing {
  std::string assembly;
  /// Registers of one work-item. A full one holds four 32-bit values, and a half one four 16-bit values.
  int64_t full_registers = 0;
  int64_t half_registers = 0;
  /// How many waves a compute unit can hold at once, which is what hides the latency of memory. 16 is the most.
  int64_t waves = 0;
  InstructionCounts instructions;
  std::vector<InnerLoop> inner_loops;
};

/// Reads the last kernel of what Mesa logs under `IR3_SHADER_DEBUG=cs`. Throws DeviceError if there is none.
Listing parse_listing(std::string_view log);

}  // namespace tir2cl::driver::adreno
