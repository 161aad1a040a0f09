#pragma once

#include "verify/interpreter/machine.h"

namespace tir2cl::ir::interpreter {

/// Runs a function once: its host statements here, and each kernel as a launch.
/// `filler` is every byte of what is read without having been written.
LaunchResult run_once(const Function& function, std::span<const Argument> arguments, const Options& options,
                      uint8_t filler);

}  // namespace tir2cl::ir::interpreter
