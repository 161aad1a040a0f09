#pragma once

#include <span>
#include <string>

#include "driver/report/content.h"

namespace tir2cl::driver::html {

/// Compiles kernels for an Adreno with Mesa, the slowest first, for a limited time. `runner` is as in `DeviceOptions`.
/// Mesa's absence and its failures are part of the result.
Registers count_registers(std::span<const FunctionContent> functions, const codegen::Target& target,
                          const std::string& runner, const Monitor& monitor);

}  // namespace tir2cl::driver::html
