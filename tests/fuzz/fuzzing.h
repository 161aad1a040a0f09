#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <string_view>

#include "support/error.h"

namespace tir2cl {

/// Each fuzzer defines this. It may throw InputError; anything else is a finding.
void fuzz(std::string_view bytes);

inline void require(bool condition) {
  if (!condition) std::abort();
}

/// Runs one step of a fuzzer that has others after it.
void allow_refusal(auto step) {
  try {
    step();
  } catch (const InputError&) {
    // A clear refusal is a right answer.
  }
}

}  // namespace tir2cl

// NOLINTNEXTLINE(misc-definitions-in-headers): a fuzzer is one file.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  tir2cl::allow_refusal([&] { tir2cl::fuzz({reinterpret_cast<const char*>(data), size}); });
  return 0;
}
