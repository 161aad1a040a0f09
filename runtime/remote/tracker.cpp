#include "runtime/remote/tracker.h"

#include <fmt/core.h>

#include <cmath>
#include <cstdlib>

#include "runtime/remote/connection.h"
#include "runtime/remote/process.h"
#include "runtime/remote/rpc_bridge.h"
#include "runtime/remote/runners.h"
#include "runtime/remote/settings.h"

namespace tir2cl::runtime::remote {
namespace {

std::vector<std::string> bridge_command(const DeviceOptions& options, const char* word) {
  constexpr std::string_view kScheme = "rpc://";
  const std::string& remote = options.remote;
  const size_t slash = remote.find('/', kScheme.size());
  const size_t colon = remote.rfind(':', slash);
  const bool has_parts = remote.starts_with(kScheme) && slash < remote.size() - 1 && colon > kScheme.size();
  const std::string port = has_parts ? remote.substr(colon + 1, slash - colon - 1) : "";
  const std::optional<Scalar> number = Scalar::parse(DType::UInt16, port);
  if (!number || number->bits == 0)
    throw UsageError(fmt::format("the remote `{}` is not `rpc://HOST:PORT/KEY`", remote));

  std::string host = remote.substr(kScheme.size(), colon - kScheme.size());
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  const char* chosen = std::getenv("TIR2CL_PYTHON");
  const std::string python = !options.python.empty()             ? options.python
                             : chosen != nullptr && *chosen != 0 ? chosen
                                                                 : "python3";
  // With `-c` Python would import modules from the working directory.
  const std::string script = std::string("import sys; sys.path[:] = filter(None, sys.path)\n") + kRpcBridge;
  return {python, "-c", script, word, host, port, remote.substr(slash + 1)};
}

}  // namespace

std::vector<std::string> lease_command(const DeviceOptions& options, double patience_seconds) {
  std::vector<std::string> command = bridge_command(options, "serve");
  // The server gives up a little after the client, which then reports a hang and not a lost connection.
  constexpr double kDay = 24 * 3600;
  const double watchdog_seconds = std::ceil(std::min(options.timeout_seconds, kDay)) + 2;
  command.insert(command.end(), {fmt::format("{:g}", patience_seconds), fmt::format("{:.0f}", watchdog_seconds),
                                 forwarded_settings()});
  const std::vector<std::string> libraries = find_runner_libraries();
  command.insert(command.end(), libraries.begin(), libraries.end());
  return command;
}

size_t count_free_servers(const DeviceOptions& options) {
  const ChildProcess bridge(bridge_command(options, "count"));
  Channel channel(bridge.socket(), bridge.socket());
  channel.set_deadline(kMinConnectSeconds);
  try {
    return std::stoul(await(channel, "tir2cl-free ", options.remote));
  } catch (const ChannelError&) {
    throw DeviceError(fmt::format("the tracker of `{}` gives no answer", options.remote));
  }
}

}  // namespace tir2cl::runtime::remote
