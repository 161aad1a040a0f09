#pragma once

#include <string>

// The runtime takes its settings from the environment, which neither adb, ssh nor TVM's RPC passes on. So the client
// sends them to a runner as flags, and the runner puts them into its own environment.
namespace tir2cl::runtime::remote {

/// Applies a flag such as `--cache-mb=0` to this process, and says whether it was one. Call it before OpenCL is used.
bool apply_setting(const std::string& flag);

/// The flags for the settings of this process that are forwarded, each followed by a line break.
/// Throws UsageError for a value that holds a line break itself.
std::string forwarded_settings();

}  // namespace tir2cl::runtime::remote
