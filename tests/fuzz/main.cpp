// What libFuzzer calls. This file is compiled once for each fuzzer, whose name is TIR2CL_FUZZER.
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <ctime>

#include "support/parallel.h"
#include "tests/fuzz/fuzzing.h"
#include "tests/fuzz/mutate.h"

// These two take the place of support/parallel.cpp. Starting threads would cost more than compiling a small function
// does, and the inputs are too short to need deep stacks.
size_t tir2cl::core_count() { return 1; }
void tir2cl::parallel_for(size_t count, const std::function<void(size_t)>& work, size_t /*threads*/) {
  for (size_t index = 0; index < count; ++index) work(index);
}

// The linker marks the two ends of the coverage counters.
extern char coverage_begin[] asm("__start___sancov_cntrs");
extern char coverage_end[] asm("__stop___sancov_cntrs");

namespace {

size_t runs = 0;
size_t accepted = 0;
std::clock_t total_time = 0;

}  // namespace

extern "C" int LLVMFuzzerInitialize(int* /*argc*/, char*** /*argv*/) {
  return std::atexit([] { std::fprintf(stderr, "stat::accepted_units: %zu\n", accepted); });
}

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  constexpr size_t kSlowRatio = 4;
  constexpr size_t kSeedRuns = 100;
  const std::clock_t start = std::clock();
  const bool is_accepted = tir2cl::fuzz::accepts([&] { tir2cl::fuzz::TIR2CL_FUZZER({data, size}); });
  const std::clock_t time = std::clock() - start;
  ++runs;
  accepted += is_accepted ? 1 : 0;
  total_time += time;
  const bool is_slow = runs > kSeedRuns && time * runs > kSlowRatio * total_time;
  // The mutants of a refused input are refused too, and those of a slow one are slow. Erasing the coverage of such
  // an input keeps it out of the corpus, which libFuzzer has no other way to do before version 15.
  if (!is_accepted || is_slow) std::fill(coverage_begin, coverage_end, 0);
  return 0;
}

#ifdef TIR2CL_MUTATES_TEXT

extern "C" size_t LLVMFuzzerCustomCrossOver(const char* data, size_t size, const char* donor, size_t donor_size,
                                            char* out, size_t max_size, unsigned seed) {
  const std::string text = tir2cl::fuzz::mutate_text({data, size}, {donor, donor_size}, seed);
  return text.size() <= max_size ? text.copy(out, max_size) : 0;
}

extern "C" size_t LLVMFuzzerCustomMutator(char* data, size_t size, size_t max_size, unsigned seed) {
  return LLVMFuzzerCustomCrossOver(data, size, data, size, data, max_size, seed);
}

#endif
