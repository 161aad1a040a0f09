#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "driver/adreno/mesa_compiler.h"

// What `disasm --target` prints.
namespace tir2cl::driver {

struct AdrenoKernel {
  adreno::MachineCode code;
  /// The largest work-group that the plan launches the kernel with, or 0 where that is not known.
  uint64_t planned_group_size = 0;
};

struct AdrenoReport {
  std::string target;
  std::string mesa_version;
  /// The model that Mesa compiled for.
  int model = 0;
  std::vector<AdrenoKernel> kernels;
};

/// Each kernel's figures as comments, and then its assembly if `with_assembly`.
std::string to_text(const AdrenoReport& report, bool with_assembly);

std::string to_json(const AdrenoReport& report);

}  // namespace tir2cl::driver
