#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "ir/expr.h"

/// A kernel runs as a flat list of instructions, each applied to a whole batch of work-items before the next starts.
/// That is both fast and the rule that a group advances together.
///
/// A register is a column with one scalar for each *lane*: a work-item, or one of its virtual threads. A vector takes
/// several registers. A *uniform* register has a single value for all lanes. Scalars of up to 32 bits are widened to
/// 32, `float16` to `float`. A *mask* is a register of 0 and 1 that says which lanes an effect applies to.
namespace tir2cl::ir::interpreter {

struct Instruction;

/// All that an operation without effects needs.
struct Frame {
  std::byte* registers = nullptr;
  size_t lanes = 1;

  template <class T>
  T* column(size_t offset) const {
    return reinterpret_cast<T*>(registers + offset);
  }
};

using Handler = void (*)(const Instruction&, Frame&);

/// What to do, apart from the registers to do it on.
struct Operation {
  Handler handler = nullptr;
  /// Whether the result has 64 bits.
  bool is_wide = false;
  /// These two are for the few handlers that ask.
  Type type;
  const Intrinsic* intrinsic = nullptr;

  bool operator==(const Operation&) const = default;
};

inline constexpr size_t kMaxOperands = 5;

struct Instruction {
  enum Control : uint8_t {
    Run,
    /// Goes on at `target` if no lane of the first operand is set.
    ExitUnless,
    /// Adds one to the first operand, a loop's counter, and goes back to `target`.
    Repeat,
  };
  Operation operation;
  Control control = Run;
  bool is_uniform = false;
  /// A float addition, to be counted.
  bool is_sum = false;
  /// The position of an instruction; for an effect, that of its Site.
  uint32_t target = 0;
  /// Offsets of registers, in bytes. The result never overlaps an operand.
  uint32_t result = 0;
  std::array<uint32_t, kMaxOperands> operands{};

  size_t count(const Frame& frame) const { return is_uniform ? 1 : frame.lanes; }
};

struct Bytecode {
  std::vector<Instruction> instructions;
  size_t register_bytes = 0;
  /// The offset and the bits of each register that is set once, before the first batch.
  std::vector<std::pair<uint32_t, uint64_t>> constants;
};

#ifdef __x86_64__
template <Handler kHandler>
[[gnu::target("avx2"), gnu::flatten]] void run_with_avx2(const Instruction& instruction, Frame& frame) {
  kHandler(instruction, frame);
}
#endif

/// `kHandler`, compiled for the widest vectors that are worth having on this processor.
template <Handler kHandler>
Handler vectorized() {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2")) return run_with_avx2<kHandler>;
#endif
  return kHandler;
}

}  // namespace tir2cl::ir::interpreter
