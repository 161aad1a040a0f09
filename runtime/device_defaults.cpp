#include "runtime/device.h"
#include "support/parallel.h"

namespace tir2cl::runtime {

std::vector<KernelInfo> Device::build_all(const std::vector<BuildRequest>& requests) {
  std::vector<KernelInfo> kernels(requests.size());
  try {
    parallel_for(requests.size(), [&](size_t index) { kernels[index] = build(requests[index]); });
  } catch (...) {
    for (const KernelInfo& kernel : kernels) release(kernel.handle);
    throw;
  }
  return kernels;
}

RunResult Device::call(std::span<const Copy> writes, const RunRequest& request, std::span<const Copy> reads) {
  for (const Copy& copy : writes) write(copy.memory, copy.bytes);
  RunResult result = run(request);
  for (const Copy& copy : reads) read(copy.memory, copy.bytes);
  return result;
}

}  // namespace tir2cl::runtime
