#include "runtime/remote/process.h"

#include <fmt/core.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <cstring>
#include <system_error>
#include <thread>

#include "support/error.h"

namespace tir2cl::runtime {
namespace {

/// Gives 0 or an error number.
int spawn(std::vector<std::string>& command, int socket, pid_t& pid) {
  std::vector<char*> words;
  words.reserve(command.size() + 1);
  for (std::string& word : command) words.push_back(word.data());
  words.push_back(nullptr);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, socket, STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&actions, socket, STDOUT_FILENO);
  // A process group of its own would also hide Ctrl-C, but there ssh could not ask for a password.
  sigset_t blocked;
  sigemptyset(&blocked);
  sigaddset(&blocked, SIGINT);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &blocked);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
  const int error = posix_spawnp(&pid, words[0], &actions, &attributes, words.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  return error;
}

}  // namespace

ChildProcess::ChildProcess(std::vector<std::string> command) {
  std::array<int, 2> ends{-1, -1};
  const bool paired = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) == 0;
  const int error = paired ? spawn(command, ends[1], pid_) : errno;
  close(ends[1]);
  if (error != 0) {
    close(ends[0]);
    throw DeviceError(fmt::format("cannot start `{}`: {}", command[0], std::generic_category().message(error)));
  }
  socket_ = ends[0];
}

ChildProcess::~ChildProcess() {
  stop(2);
  close(socket_);
}

std::string ChildProcess::stop(double grace_seconds) {
  if (!status_) {
    shutdown(socket_, SHUT_WR);
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::duration<double>(grace_seconds);
    int status = 0;
    while (waitpid(pid_, &status, WNOHANG) == 0) {
      if (std::chrono::steady_clock::now() >= deadline) kill(pid_, SIGKILL);
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
    status_ = status;
  }
  const int status = *status_;
  if (WIFSIGNALED(status)) return fmt::format("died of signal {} ({})", WTERMSIG(status), strsignal(WTERMSIG(status)));
  return fmt::format("exited with status {}", WEXITSTATUS(status));
}

int ChildProcess::exit_status() const { return status_ && WIFEXITED(*status_) ? WEXITSTATUS(*status_) : -1; }

std::string output_of(const std::vector<std::string>& command) {
  ChildProcess process(command);
  shutdown(process.socket(), SHUT_WR);
  std::string output;
  std::array<char, 65536> block;
  while (const ssize_t count = read(process.socket(), block.data(), block.size())) {
    if (count < 0 && errno != EINTR) break;
    if (count > 0) output.append(block.data(), count);
  }
  const std::string end = process.stop(10);
  if (process.exit_status() != 0) throw DeviceError(fmt::format("`{}` {}", command[0], end));
  return output;
}

std::optional<std::filesystem::path> find_program(std::string_view name,
                                                  std::vector<std::filesystem::path> directories) {
  const char* variable = std::getenv("PATH");
  for (std::string_view rest = variable != nullptr ? variable : ""; !rest.empty();) {
    const std::string_view directory = rest.substr(0, rest.find(':'));
    if (!directory.empty()) directories.emplace_back(directory);
    rest.remove_prefix(std::min(directory.size() + 1, rest.size()));
  }
  for (const std::filesystem::path& directory : directories) {
    std::error_code ignored;
    std::filesystem::path path = directory / name;
    if (std::filesystem::is_regular_file(path, ignored) && access(path.c_str(), X_OK) == 0) return path;
  }
  return std::nullopt;
}

}  // namespace tir2cl::runtime
