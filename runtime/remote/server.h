#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "runtime/device.h"

namespace tir2cl::runtime::remote {

/// The runner's side of the protocol.
class Server {
 public:
  /// Opens the device with this name, whose handles count up from the given one.
  using Opener = std::function<std::shared_ptr<Device>(std::string_view, Handle)>;

  explicit Server(Opener open) : open_(std::move(open)) {}

  /// The reply to any bytes at all. It is empty for a request that gets none.
  std::string answer(std::string_view request);

 private:
  std::string dispatch(std::string_view request);

  Opener open_;
  std::shared_ptr<Device> device_;
};

/// Serves this machine's OpenCL on standard input and output, and ends the process when the client goes, even in
/// the middle of a kernel. What drivers and kernels print goes to standard error.
[[noreturn]] void serve_standard_streams();

}  // namespace tir2cl::runtime::remote
