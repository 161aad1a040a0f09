#include "runtime/remote/connection.h"

#include <fmt/core.h>

#include <algorithm>

#include "runtime/hash.h"
#include "runtime/remote/protocol.h"
#include "runtime/remote/runners.h"
#include "runtime/remote/settings.h"
#include "runtime/remote/tracker.h"
#include "runtime/text.h"
#include "support/file.h"
#include "support/memory.h"

namespace tir2cl::runtime::remote {
namespace {

// All that a remote shell is ever told. It is fixed text, so nothing of the user's can be taken for a command, and it
// is one line without single quotes, so that any login shell passes it on. It reads the runner's flags as data, finds
// or receives the runner and then starts it, so one connection and one password are enough. The shell waits for the
// runner, so that a crash has an exit status that no broken connection has. `head` cannot read too far, since we send
// nothing more until the runner has greeted us. A push leaves the four runners that were used last, so that one which
// another connection is receiving or about to start stays, and removing one that is running does it no harm.
constexpr std::string_view kBootstrap =
    R"(set -e; umask 077; os=linux; dir="${XDG_CACHE_HOME:-$HOME/.cache}/tir2cl"; )"
    R"(if [ -x /system/bin/getprop ]; then os=android; fi; )"
    R"(if [ -w /data/local/tmp ]; then dir=/data/local/tmp/tir2cl; )"
    R"(set -- "--cache-dir=$dir/binaries"; fi; )"
    R"sh(echo "tir2cl-machine $os-$(uname -m)"; read -r hash size; runner="$dir/runner-$hash"; )sh"
    R"(while IFS= read -r flag && [ -n "$flag" ]; do set -- "$@" "$flag"; done; )"
    R"(if [ -x "$runner" ] && [ $(wc -c < "$runner") -eq "$size" ]; then )"
    R"(touch -c "$runner" || true; echo "tir2cl-has yes"; else )"
    R"(mkdir -p "$dir"; part="$runner.$$"; echo "tir2cl-has no"; )"
    R"(if head -c "$size" > "$part" && [ $(wc -c < "$part") -eq "$size" ]; then chmod 700 "$part"; mv "$part" "$runner"; )"
    R"((cd "$dir" && ls -td runner-* | tail -n +5 | while read -r old; do rm -f "$old"; done) || true; )"
    R"(else rm -f "$part"; exit 1; fi; fi; "$runner" serve "$@" || exit)";

double patience_of(const DeviceOptions& options, const Startup& startup) {
  return startup.patience_seconds > 0 ? startup.patience_seconds : options.timeout_seconds;
}

std::vector<std::string> command_for(const DeviceOptions& options, const Startup& startup) {
  const std::string& remote = options.remote;
  if (remote.empty()) {
    std::vector<std::string> command = startup.launcher;
    command.insert(command.end(), {std::filesystem::absolute(find_runner(options)), "serve"});
    return command;
  }
  if (is_tracker(remote)) return lease_command(options, patience_of(options, startup));
  if (remote == "adb:all")
    throw UsageError("this uses one device, and `adb:all` may be several; name one, as `adb:SERIAL`");
  // Both programs hand their last words to a shell. -T keeps a terminal from rewriting our bytes.
  const std::string script = fmt::format("sh -c '{}'", kBootstrap);
  if (remote == "adb") return {"adb", "shell", "-T", script};
  const std::string target = remote.substr(std::min<size_t>(4, remote.size()));
  if (!target.empty() && !target.starts_with('-')) {
    if (remote.starts_with("adb:")) return {"adb", "-s", target, "shell", "-T", script};
    if (remote.starts_with("ssh:")) return {"ssh", "-T", "--", target.starts_with("//") ? remote : target, script};
  }
  throw UsageError(fmt::format(
      "the remote `{}` is not `adb`, `adb:SERIAL`, `adb:all`, `ssh:HOST` or `rpc://HOST:PORT/KEY`", remote));
}

}  // namespace

std::string await(Channel& channel, std::string_view marker, std::string_view remote) {
  constexpr std::string_view kRefusal = "tir2cl-refused ";
  constexpr int kMaxLines = 1000;
  for (int count = 0; count < kMaxLines; ++count) {
    std::string line = channel.receive_line();
    if (line.starts_with(kRefusal)) {
      std::ranges::replace(line, '\t', '\n');
      throw DeviceError(fmt::format("cannot use `{}`: {}", remote, line.substr(kRefusal.size())));
    }
    if (const size_t at = line.find(marker); at != std::string::npos) return line.substr(at + marker.size());
  }
  throw ChannelError(ChannelError::Garbled);
}

Connection::Connection(const DeviceOptions& options, const Startup& startup)
    : options_(options), process_(command_for(options, startup)), channel_(process_.socket(), process_.socket()) {
  const double seconds = is_tracker(options.remote) ? patience_of(options, startup) + kMinConnectSeconds
                                                    : std::max(options.timeout_seconds, kMinConnectSeconds);
  channel_.set_deadline(seconds);
  try {
    if (!options.remote.empty() && !is_tracker(options.remote)) install_runner();
    const std::string_view marker = kGreeting.substr(0, kGreeting.rfind(' ') + 1);
    if (const std::string number = await(channel_, marker, options.remote); number != kGreeting.substr(marker.size())) {
      throw DeviceError(
          fmt::format("the runner speaks protocol {}, and this program {}\nhelp: build both from one release", number,
                      kGreeting.substr(marker.size())));
    }
  } catch (const ChannelError& error) {
    options_.timeout_seconds = seconds;
    fail(error, "starting the runner");
  }
}

void Connection::install_runner() {
  const std::string machine = await(channel_, "tir2cl-machine ", options_.remote);
  if (!std::ranges::all_of(machine, [](char c) { return c == '-' || is_word_character(c); }))
    throw ChannelError(ChannelError::Garbled);
  const std::string runner = read_file(find_runner(options_, machine));
  channel_.send_raw(fmt::format("{} {}\n{}\n", content_hash(runner), runner.size(), forwarded_settings()));
  if (await(channel_, "tir2cl-has ", options_.remote) == "no") channel_.send_raw(runner);
}

void Connection::fail(const ChannelError& error, std::string_view activity) {
  const std::string end = process_.stop(error.cause == ChannelError::Closed ? 2 : 0);
  const std::string who = options_.remote.empty() ? "the driver" : fmt::format("`{}`", options_.remote);
  if (error.cause == ChannelError::TimedOut) {
    throw DeviceError(
        fmt::format("{} hung while {}: no answer in {} s\nhelp: if it only needs longer, raise `--timeout`", who,
                    activity, options_.timeout_seconds));
  }
  if (error.cause == ChannelError::Garbled)
    throw DeviceError(fmt::format("{} sent a garbled answer while {}", who, activity));
  if (options_.remote.empty())
    throw DeviceError(
        fmt::format("the driver crashed while {}: its process {}{}", activity, end, address_limit_note()));
  // The shell and the bridge give 128 and a signal's number for a crash. adb gives 0 or 1 for a pulled cable, ssh 255.
  const int status = process_.exit_status();
  if (status > 128 && status < 255) {
    throw DeviceError(
        fmt::format("the driver on {} crashed while {}{}", who, activity,
                    is_tracker(options_.remote) ? "" : fmt::format(": its process died of signal {}", status - 128)));
  }
  const std::string how = status == 0 || is_tracker(options_.remote)
                              ? "the connection closed"
                              : fmt::format("{} {}", options_.remote.substr(0, 3), end);
  const std::string message = fmt::format("lost {} while {}: {}", who, activity, how);
  throw DeviceLost(message, false);
}

}  // namespace tir2cl::runtime::remote
