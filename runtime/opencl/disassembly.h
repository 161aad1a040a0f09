#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "runtime/device.h"

namespace tir2cl::runtime {

enum class CodeFormat : uint8_t {
  /// A CPU's instructions, through `objdump`.
  Assembly,
  /// NVIDIA's virtual instructions, which are what its driver gives.
  Ptx,
  /// NVIDIA's real instructions, through `ptxas` and `nvdisasm`.
  Sass,
  /// The driver's bytes as they are.
  Binary,
};

/// The format nearest to the hardware that this binary and this machine's tools allow.
CodeFormat best_format(const DeviceInfo& device, std::string_view binary);

/// A program binary in that format. Throws DeviceError, which says what is missing, if that cannot be had.
std::string disassemble(const DeviceInfo& device, std::string_view binary, CodeFormat format);

}  // namespace tir2cl::runtime
