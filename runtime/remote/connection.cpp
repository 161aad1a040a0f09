#include "runtime/remote/connection.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>

#include "runtime/hash.h"
#include "runtime/remote/protocol.h"
#include "runtime/text.h"
#include "support/file.h"
#include "support/memory.h"

namespace tir2cl::runtime::remote {
namespace {

namespace fs = std::filesystem;

/// A short limit on requests, as the tuner sets, leaves time for a login and a push all the same.
constexpr double kMinConnectSeconds = 60;

// All that a remote shell is ever told. It is fixed text, so nothing of the user's can be taken for a command, and it
// is one line without single quotes, so that any login shell passes it on. It finds or receives the runner and then
// becomes it, so one connection and one password are enough. `head` cannot read too far, since we send nothing more
// until the runner has greeted us. A push leaves the four runners that were used last, so that one which another
// connection is receiving or about to start stays, and removing one that is running does it no harm.
constexpr std::string_view kBootstrap =
    R"(set -e; umask 077; os=linux; dir="${XDG_CACHE_HOME:-$HOME/.cache}/tir2cl"; )"
    R"(if [ -x /system/bin/getprop ]; then os=android; fi; )"
    R"(if [ -w /data/local/tmp ]; then dir=/data/local/tmp/tir2cl; )"
    R"(export TIR2CL_CACHE_DIR="${TIR2CL_CACHE_DIR:-$dir/binaries}"; fi; )"
    R"sh(echo "tir2cl-machine $os-$(uname -m)"; read -r hash size; runner="$dir/runner-$hash"; )sh"
    R"(if [ -x "$runner" ] && [ $(wc -c < "$runner") -eq "$size" ]; then )"
    R"(touch -c "$runner" || true; echo "tir2cl-has yes"; else )"
    R"(mkdir -p "$dir"; part="$runner.$$"; echo "tir2cl-has no"; )"
    R"(if head -c "$size" > "$part" && [ $(wc -c < "$part") -eq "$size" ]; then chmod 700 "$part"; mv "$part" "$runner"; )"
    R"((cd "$dir" && ls -td runner-* | tail -n +5 | while read -r old; do rm -f "$old"; done) || true; )"
    R"(else rm -f "$part"; exit 1; fi; fi; exec "$runner" serve)";

/// The system and processor that this build runs on, in the words of the bootstrap.
constexpr std::string_view kOwnMachine = TIR2CL_MACHINE;

fs::path find_runner(const DeviceOptions& options, std::string_view machine) {
  if (!options.runner.empty()) return options.runner;
  if (const char* chosen = std::getenv("TIR2CL_RUNNER"); chosen != nullptr && *chosen != 0 && !options.remote.empty())
    return chosen;
  std::error_code ignored;
  const fs::path here = fs::read_symlink("/proc/self/exe", ignored).parent_path();
  std::string name = fmt::format("tir2cl-runner-{}", machine);
  if (machine == kOwnMachine && (options.remote.empty() || !find_program(name, {here}))) name = "tir2cl-runner";
  if (std::optional<fs::path> found = find_program(name, {here, here / "../bin"})) return *found;
  throw DeviceError(fmt::format("there is no `{}` in `{}` or on the PATH\nhelp: docs/remotes.md says how to build it",
                                name, here.string()));
}

std::vector<std::string> command_for(const DeviceOptions& options) {
  const std::string& remote = options.remote;
  if (remote.empty()) return {find_runner(options, kOwnMachine), "serve"};
  // Both programs hand their last words to a shell. -T keeps a terminal from rewriting our bytes.
  const std::string script = fmt::format("sh -c '{}'", kBootstrap);
  if (remote == "adb") return {"adb", "shell", "-T", script};
  const std::string target = remote.substr(std::min<size_t>(4, remote.size()));
  if (!target.empty() && !target.starts_with('-')) {
    if (remote.starts_with("adb:")) return {"adb", "-s", target, "shell", "-T", script};
    if (remote.starts_with("ssh:")) return {"ssh", "-T", "--", target.starts_with("//") ? remote : target, script};
  }
  throw UsageError(fmt::format("the remote `{}` is not `adb`, `adb:SERIAL` or `ssh:HOST`", remote));
}

}  // namespace

Connection::Connection(const DeviceOptions& options)
    : options_(options), process_(command_for(options)), channel_(process_.socket(), process_.socket()) {
  channel_.set_deadline(std::max(options.timeout_seconds, kMinConnectSeconds));
  try {
    if (!options.remote.empty()) install_runner();
    const std::string_view marker = kGreeting.substr(0, kGreeting.rfind(' ') + 1);
    if (const std::string number = await(marker); number != kGreeting.substr(marker.size())) {
      throw DeviceError(
          fmt::format("the runner speaks protocol {}, and this program {}\nhelp: build both from one release", number,
                      kGreeting.substr(marker.size())));
    }
  } catch (const ChannelError& error) {
    options_.timeout_seconds = std::max(options.timeout_seconds, kMinConnectSeconds);
    throw fail(error, "starting the runner");
  }
}

void Connection::install_runner() {
  const std::string machine = await("tir2cl-machine ");
  if (!std::ranges::all_of(machine, [](char c) { return c == '-' || is_word_character(c); }))
    throw ChannelError(ChannelError::Garbled);
  const std::string runner = read_file(find_runner(options_, machine));
  channel_.send_raw(fmt::format("{} {}\n", content_hash(runner), runner.size()));
  if (await("tir2cl-has ") == "no") channel_.send_raw(runner);
}

std::string Connection::await(std::string_view marker) {
  constexpr int kMaxLines = 1000;
  for (int count = 0; count < kMaxLines; ++count) {
    const std::string line = channel_.receive_line();
    if (const size_t at = line.find(marker); at != std::string::npos) return line.substr(at + marker.size());
  }
  throw ChannelError(ChannelError::Garbled);
}

DeviceError Connection::fail(const ChannelError& error, std::string_view activity) {
  const std::string end = process_.stop(error.cause == ChannelError::Closed ? 2 : 0);
  const std::string who = options_.remote.empty() ? "the driver" : fmt::format("`{}`", options_.remote);
  if (error.cause == ChannelError::TimedOut) {
    return DeviceError(
        fmt::format("{} hung while {}: no answer in {} s\nhelp: if it only needs longer, raise `--timeout`", who,
                    activity, options_.timeout_seconds));
  }
  if (error.cause == ChannelError::Garbled)
    return DeviceError(fmt::format("{} sent a garbled answer while {}", who, activity));
  if (options_.remote.empty())
    return DeviceError(
        fmt::format("the driver crashed while {}: its process {}{}", activity, end, address_limit_note()));
  return DeviceError(fmt::format("lost {} while {}: {} {}", who, activity, options_.remote.substr(0, 3), end));
}

}  // namespace tir2cl::runtime::remote
