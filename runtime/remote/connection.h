#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "runtime/device.h"
#include "runtime/remote/channel.h"
#include "runtime/remote/process.h"

namespace tir2cl::runtime::remote {

/// A short limit on requests, as the tuner sets, leaves time for a login and a push all the same.
inline constexpr double kMinConnectSeconds = 60;

/// How to start a runner, beyond what `DeviceOptions` say.
struct Startup {
  /// Words to put before a local runner's path, as in `env NAME=VALUE`.
  std::vector<std::string> launcher;
  /// How long to wait for a tracker to have a free server. 0: as long as for a request.
  double patience_seconds = 0;
};

/// Skips what login scripts print, and gives the rest of the first line that holds `marker`.
/// Throws DeviceError if the other side says instead why it cannot serve `remote`.
std::string await(Channel& channel, std::string_view marker, std::string_view remote);

/// A runner that has greeted us: in a child process, or behind the user's `adb`, `ssh` or RPC tracker.
class Connection {
 public:
  /// Pushes the runner first, if the remote does not have this one. Throws DeviceError, or UsageError for a bad remote.
  explicit Connection(const DeviceOptions& options, const Startup& startup = {});

  Channel& channel() { return channel_; }

  /// Stops the process, and throws the error for a channel that broke while we were, say, "building kernel `k`".
  /// It is DeviceLost where the fault may lie with the connection, and not with that request.
  [[noreturn]] void fail(const ChannelError& error, std::string_view activity);

 private:
  void install_runner();

  DeviceOptions options_;
  ChildProcess process_;
  Channel channel_;
};

}  // namespace tir2cl::runtime::remote
