#pragma once

#include <mutex>

#include "codegen/options.h"
#include "runtime/function.h"
#include "schedule/sizes.h"
#include "tune/kernels.h"
#include "verify/comparison/reference.h"

namespace tir2cl::tune {

/// What turns a function into a program for the device.
struct Toolchain {
  codegen::Target target;
  std::string build_options;

  /// Compiles a function that has its schedules. Throws ProgramError.
  runtime::Program generate(ir::Function function) const;
  /// Compiles one kernel of a unit from its text, as a winner is. A driver may treat two spellings of a kernel
  /// differently.
  runtime::Program generate(const KernelUnit& unit, ir::Stmt kernel) const;
};

/// Temporaries start as this byte, so that a read of what was not written shows.
inline constexpr uint8_t kNaN = 0xFF;

/// The values of a function's sizes and integer scalars, as a runtime takes them.
runtime::Bindings bindings_of(const ir::Function& function, const schedule::Sizes& sizes);

/// Calls a function on a trial's arguments, and gives every parameter. It holds `turn` while the kernels run.
verify::Tensors run(runtime::Function& function, const runtime::Arguments& arguments, std::mutex& turn);

/// Times and checks the candidates for one kernel, on made-up inputs. Any thread may use it.
class Testbed {
 public:
  /// `turn` is held while kernels run.
  Testbed(const KernelUnit& unit, const std::vector<schedule::Sizes>& typical, uint64_t seed, std::mutex& turn);

  /// Whether the values in the kernel's tensors decide its indices or its loops.
  bool data_steers() const { return data_steers_; }

  /// A candidate's time at each set of sizes, in microseconds.
  std::vector<double> time(runtime::Function& candidate);

  /// Whether a candidate gives what the first one to be checked gave. That finds a kernel which the driver has compiled
  /// wrongly before the search builds on it. The winner is held to the original function afterwards.
  bool check(runtime::Function& candidate);

 private:
  const runtime::Arguments& arguments(size_t which);

  std::mutex& turn_;
  std::vector<verify::InputMaker> inputs_;
  bool data_steers_ = false;
  verify::Rounding rounding_;
  /// Positive values do not cancel, so the order of a sum makes little difference.
  verify::FloatInputs floats_ = verify::FloatInputs::Positive;
  /// One for each set of sizes. The arguments, and then what is expected, are filled in when they are first needed.
  std::vector<verify::Trial> trials_;
  std::once_flag has_arguments_;
  std::mutex expecting_;
};

}  // namespace tir2cl::tune
