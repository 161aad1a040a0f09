#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <string>

#include "codegen/target.h"
#include "driver/adreno/listing.h"
#include "runtime/device.h"
#include "runtime/program.h"
#include "support/file.h"

namespace tir2cl::driver::adreno {

/// What a kernel becomes on an Adreno.
struct MachineCode {
  std::string kernel;
  Listing listing;
  /// For each work-item. Any at all means that registers spill, or that an array has a variable index.
  uint64_t private_memory_bytes = 0;
  uint64_t local_memory_bytes = 0;
  /// The largest work-group that the kernel's registers and the target leave room for.
  uint64_t max_group_size = 0;
};

/// Compiles OpenCL to Adreno machine code with no phone, by Mesa's compiler. That is not Qualcomm's compiler, but it
/// has the same instructions and registers to work with. One child process serves all kernels; threads take turns.
class MesaCompiler {
 public:
  /// `runner` is as in `DeviceOptions`. Throws UsageError for a target that is no Adreno, and DeviceError, which says
  /// how to get one, if there is no Mesa that is new enough.
  explicit MesaCompiler(codegen::Target target, double timeout_seconds = runtime::DeviceOptions().timeout_seconds,
                        std::string runner = {});

  /// Throws InputError for source that does not compile, or that holds more than one kernel.
  MachineCode compile(const runtime::KernelSource& kernel, const std::string& build_options = {});

  /// As in `26.1.6`.
  const std::string& version() const { return device_->info().driver; }

  /// The Adreno that the code is for. Mesa stands in for only some models, so it may be a relative of the target.
  int model() const { return model_; }

 private:
  codegen::Target target_;
  int model_;
  TemporaryDirectory folder_;
  std::filesystem::path log_ = folder_.path() / "mesa.log";
  std::shared_ptr<runtime::Device> device_;
  std::mutex mutex_;
};

}  // namespace tir2cl::driver::adreno
