// .npy files, .cl files, cache entries and precompiled programs.
#include "runtime/npy.h"
#include "runtime/opencl/binary_cache.h"
#include "runtime/precompiled.h"
#include "runtime/program.h"
#include "tests/fuzz/fuzzing.h"

void tir2cl::fuzz::formats(std::string_view bytes) {
  using namespace runtime;
  accepts([&] {
    const Tensor tensor = parse_npy(bytes);
    require(parse_npy(to_npy(tensor)) == tensor, "the array reads back differently");
  });
  accepts([&] {
    const std::vector<KernelSource> kernels = split_kernels(bytes);
    require(split_kernels(join_kernels(kernels)).size() == kernels.size(), "the kernels split differently");
  });
  accepts([&] { parse_precompiled_bytes(bytes); });
  if (const auto binary = parse_cache_entry(bytes, "key"))
    require(bytes.ends_with(*binary), "the entry gives other bytes");
}
