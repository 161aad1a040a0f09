#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "runtime/arguments.h"
#include "runtime/device.h"
#include "runtime/plan/schedule.h"
#include "runtime/precompiled.h"
#include "runtime/program.h"

namespace tir2cl::runtime {

struct FunctionOptions {
  /// False keeps kernels that are built once and thrown away out of the cache of binaries.
  bool cache = true;
  /// The byte that temporaries, and padding, start filled with. 0xFF is NaN in every float type.
  uint8_t filler = 0;
  /// Spare bytes after each buffer, for kernels that stray past its end, as TVM's do.
  size_t padding = 0;
  /// Binaries to load in place of these kernels' sources. One that was built from another source is passed over.
  Precompiled precompiled;
  /// Puts a guard zone of 64 KiB or more before and after each buffer, in place of `padding`, for
  /// `Function::stray_stores`. A kernel that reads a zone finds NaN if `filler` is 0xFF, and otherwise nearly zero.
  /// Temporaries then share no block, so each can be read after a call.
  bool guard_buffers = false;
  /// For the driver's compiler, after the plan's own options.
  std::string extra_build_options = {};
};

/// Stores that landed in the guard zones of one buffer.
struct StrayStore {
  /// A position in `Schedule::variables`.
  size_t variable = 0;
  /// The flat index of the stored element that is nearest to the buffer. It is negative before the buffer's start.
  int64_t element = 0;
  /// How many elements outside the buffer were stored to.
  size_t count = 0;

  bool operator==(const StrayStore&) const = default;
};

/// One function of a program, loaded on a device. Kernels are built on first use; memory is allocated and arguments
/// are set once for each change of sizes. Failures throw InputError or DeviceError.
///
/// Any number of threads may use `call`, `set_constant` and `run`, which take turns. The other members are the parts of
/// a call, for one thread at a time. After an isolated or remote device has crashed, make a new Function.
class Function {
 public:
  /// Copies what it needs from `program`. An empty name selects the only function.
  Function(std::shared_ptr<Device> device, const Program& program, std::string_view name = {},
           FunctionOptions options = {});
  Function(Function&&) noexcept;
  Function& operator=(Function&&) noexcept;
  ~Function();

  const FunctionPlan& plan() const;
  Device& device() const;

  /// Takes one array per parameter, launches, and updates those that the plan says may be written.
  /// `sizes` gives symbolic sizes that no shape implies.
  ///
  /// Once the constants have values, `args` may leave all of them out, which is quickest. A constant that is passed is
  /// hashed, and goes to the device only if it has changed.
  void call(std::span<const TensorView> args, const Bindings& sizes = {});

  /// Calls likewise, and gives the microseconds that took by the wall clock. For a device in another process or on a
  /// phone the clock is there, so the trip does not count.
  double timed_call(std::span<const TensorView> args, const Bindings& sizes = {});

  /// Copies a constant parameter to the device, where it stays until it is set again or passed to `call`.
  void set_constant(size_t param, const TensorView& values);

  /// Loads, launches, and gives back every parameter, whatever the plan says of it.
  std::vector<Tensor> run(const Arguments& arguments);

  /// Fixes the sizes and scalars, builds the kernels, and allocates. Memory whose size is unchanged is kept.
  void prepare(const Bindings& bindings = {});

  /// Prepares, and writes every parameter.
  void load(const Arguments& arguments);

  /// The variables and launches, as last prepared. The members below take positions in it.
  const Schedule& schedule() const;

  /// Copies a parameter or a temporary, as a row-major tensor.
  void write(size_t variable, std::span<const std::byte> bytes);
  void read(size_t variable, std::span<std::byte> bytes);
  Tensor read(size_t variable);

  /// Has a parameter use memory that the caller owns, from the next `prepare` or `call` on. `call` and `load`
  /// then copy nothing to or from it, and a view needs only its dtype and shape. Such memory may change unseen, so
  /// if the parameter is a constant that the set-up reads, every call repeats the set-up.
  void attach(size_t param, Handle memory);

  /// Runs all launches, or one, and waits. These and `time` first run the set-up, if a constant has changed.
  void launch();
  void launch(size_t index);

  /// Makes `calls` calls back to back in one request, after an untimed one if there has been none.
  /// Gives the time of launch `l` of call `c` at `[c][l]`.
  std::vector<std::vector<LaunchTime>> time(size_t calls);

  /// The buffers, parameters and temporaries alike, that kernels have stored outside of since the last time of asking.
  /// It needs `FunctionOptions::guard_buffers`. Images and attached memory have no guard zones.
  std::vector<StrayStore> stray_stores();

  /// What the driver tells of the kernel that launch `index` uses. The launches of the set-up follow those of a call.
  const KernelInfo& kernel_info(size_t index) const;

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace tir2cl::runtime
