// .npy files, .cl files, cache entries and precompiled programs.
#include "runtime/npy.h"
#include "runtime/opencl/binary_cache.h"
#include "runtime/precompiled.h"
#include "runtime/program.h"
#include "tests/fuzz/fuzzing.h"

void tir2cl::fuzz(std::string_view bytes) {
  using namespace runtime;
  allow_refusal([&] {
    const Tensor tensor = parse_npy(bytes);
    require(parse_npy(to_npy(tensor)) == tensor);
  });
  allow_refusal([&] {
    const std::vector<KernelSource> kernels = split_kernels(bytes);
    require(split_kernels(join_kernels(kernels)).size() == kernels.size());
  });
  allow_refusal([&] { parse_precompiled_bytes(bytes); });
  if (const auto binary = parse_cache_entry(bytes, "key")) require(bytes.ends_with(*binary));
}
