#pragma once

#include <cstddef>
#include <functional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "ir/walk.h"

/// Runs a function as the front end gave it, and watches for what a device would get wrong without a word.
/// It is the reference for everything else, so it shares no lowering with the OpenCL path.
namespace tir2cl::ir::interpreter {

struct Argument {
  /// A tensor's elements in row-major order, updated in place; or a scalar's value.
  std::span<std::byte> bytes;
  /// The contents mean nothing yet, so the function should write every element before it reads it.
  bool is_blank = false;
};

/// Something that the sanitiser saw. Of those of one kind on one memory, only the first is kept.
struct Finding {
  enum Kind : uint8_t {
    ReadOutside,
    /// More than three quarters of the reads of a texture at one place fall outside it.
    MostlyOutside,
    StoreOutside,
    /// An error if the value can reach a parameter, and otherwise a warning.
    ReadUnwritten,
    /// A blank argument is read, so it is an input after all.
    ReadBlank,
    OutputUnwritten,
    Race,
    DivisionByZero,
    DivergentBarrier,
    /// These two stop the run.
    FailedAssertion,
    EndlessLoop,
  };
  Kind kind = ReadOutside;
  /// Null where no memory is involved.
  Memory memory;
  Diagnostic diagnostic;
  /// A race on one of `Options::waived_races`, which is only a warning. One is kept for each memory and line.
  bool is_waived = false;
};

/// What a memory holds after a kernel.
struct Snapshot {
  Memory memory;
  std::span<const std::byte> bytes;
  /// For each of so many equal parts of `bytes`, whether it has been written. Empty if all have.
  std::span<const uint8_t> written;
};

struct Options {
  /// The values of the function's symbolic sizes.
  Bindings sizes;
  /// 0 means one per core.
  size_t threads = 0;
  /// How long one `while` may run before it counts as endless.
  double while_seconds = 4;
  /// If not 0, seeds a small error in every float operation that has to round, as large as a device's may be.
  /// The spread of such runs shows how far rounding alone can move each output.
  uint64_t rounding_seed = 0;
  /// How long `run` may take before it throws DeviceError. 0 means no limit.
  double timeout_seconds = 0;
  /// Whether to run again, to see if a value that was never written reaches an output. If not, reading one is an error.
  bool probes_unwritten = true;
  /// The lines on which a race is known and accepted.
  std::set<uint32_t> waived_races;
  /// Asked every few milliseconds, from any thread. If it says yes, `run` throws Cancelled.
  std::function<bool()> cancelled;
  /// Called after each launch, with the kernel's place and the parameters and temporaries that it stores to.
  std::function<void(Location, const std::vector<Snapshot>&)> after_kernel;
};

struct Outcome {
  /// In order of line.
  std::vector<Finding> findings;
  /// Float additions per element stored, summed over the launches: the length of the function's sums.
  double sum_length = 0;

  /// Whether any finding is an error.
  bool failed() const;
};

/// Runs `function` on one argument per parameter. Throws ProgramError for what is too large to run.
Outcome run(const Function& function, std::span<const Argument> arguments, const Options& options = {});

/// The value of an expression that reads no memory, as a constant. `bindings` gives its variables as constants.
Expr evaluate(const Expr& expr, const Bindings& bindings);

/// The index of the element at a row-major position, as in `[0, 3, 7]`.
std::string describe_index(std::span<const int64_t> shape, int64_t position);

}  // namespace tir2cl::ir::interpreter
