#pragma once

#include <sys/types.h>

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tir2cl::runtime {

/// A program whose standard input and output are one socket of ours. It shares our standard error.
/// The terminal's Ctrl-C does not reach it, so that we decide when it ends, and it is killed at the latest with this
/// object.
class ChildProcess {
 public:
  /// Searches the PATH, and involves no shell. Throws DeviceError.
  explicit ChildProcess(std::vector<std::string> command);
  ChildProcess(const ChildProcess&) = delete;
  ChildProcess& operator=(const ChildProcess&) = delete;
  ~ChildProcess();

  int socket() const { return socket_; }

  /// Ends its input, gives it this long to finish, and kills it. Says how it ended, as in "exited with status 1".
  std::string stop(double grace_seconds);

  /// The status that it has exited with, or -1 if it is running or died of a signal.
  int exit_status() const;

 private:
  pid_t pid_ = 0;
  int socket_ = -1;
  std::optional<int> status_;
};

/// Runs a program with no input, and gives its standard output. Throws DeviceError unless it succeeds.
std::string output_of(const std::vector<std::string>& command);

/// The first executable file of this name in `directories`, or else on the PATH.
std::optional<std::filesystem::path> find_program(std::string_view name,
                                                  std::vector<std::filesystem::path> directories = {});

}  // namespace tir2cl::runtime
