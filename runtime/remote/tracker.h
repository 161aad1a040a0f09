#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/device.h"

// Remotes of the form `rpc://HOST:PORT/KEY`, whose devices are leased from TVM's RPC tracker. TVM's own client does
// the talking, in a Python process that runs rpc_bridge.py. Both functions throw UsageError for a malformed remote.
namespace tir2cl::runtime::remote {

inline bool is_tracker(std::string_view remote) { return remote.starts_with("rpc:"); }

/// The command that leases a server, waiting up to `patience_seconds` for one, and then behaves as a runner.
std::vector<std::string> lease_command(const DeviceOptions& options, double patience_seconds);

/// How many servers with the key are free now. Throws DeviceError if the tracker has none with that key.
size_t count_free_servers(const DeviceOptions& options);

}  // namespace tir2cl::runtime::remote
