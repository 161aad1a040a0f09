#pragma once

#include <string>
#include <string_view>

#include "runtime/device.h"
#include "runtime/process.h"
#include "runtime/remote/channel.h"

namespace tir2cl::runtime::remote {

/// A runner that has greeted us: in a child process, or behind the user's `adb` or `ssh`.
class Connection {
 public:
  /// Pushes the runner first, if the remote does not have this one. Throws DeviceError, or UsageError for a bad remote.
  explicit Connection(const DeviceOptions& options);

  Channel& channel() { return channel_; }

  /// Stops the process, and gives the error for a channel that broke while we were, say, "building kernel `k`".
  DeviceError fail(const ChannelError& error, std::string_view activity);

 private:
  void install_runner();
  /// Skips what login scripts print, and gives the rest of the first line that holds `marker`.
  std::string await(std::string_view marker);

  DeviceOptions options_;
  ChildProcess process_;
  Channel channel_;
};

}  // namespace tir2cl::runtime::remote
