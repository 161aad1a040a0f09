#pragma once

#include <mutex>
#include <string>
#include <vector>

#include "runtime/device.h"
#include "runtime/opencl/api.h"
#include "runtime/opencl/binary_cache.h"

namespace tir2cl::runtime::opencl {

/// Where programs are built.
struct BuildTarget {
  cl_context context;
  cl_device_id device;
  const DeviceInfo& info;
  const BinaryCache& cache;
};

/// One kernel's program, from the request's binary, from the cache, or else from source.
class BuiltProgram {
 public:
  /// Throws InputError, with the build log, for source that the driver rejects.
  BuiltProgram(const BuildTarget& target, const BuildRequest& request);

  const std::string& name() const { return name_; }
  const KernelInfo& info() const { return info_; }
  /// A kernel object that nothing else uses. It is a new one only if none has been given back.
  OwnedKernel take_kernel();
  void give_back(OwnedKernel kernel) noexcept;
  std::string binary() const;

  /// Adds the binary to the cache, if it belongs there and has not been added. This is best done after a launch:
  /// drivers that finish compiling only then put that work in the binary too.
  void save(const BinaryCache& cache) noexcept;

 private:
  cl_int load_binary(const BuildTarget& target, const std::string& binary, const std::string& options);
  void compile(const BuildTarget& target, const BuildRequest& request);
  void inspect(cl_device_id device);

  std::string name_;
  OwnedProgram program_;
  KernelInfo info_;
  std::string unsaved_key_;
  std::mutex spare_mutex_;
  std::vector<OwnedKernel> spare_kernels_;
  size_t kernels_made_ = 0;
};

}  // namespace tir2cl::runtime::opencl
