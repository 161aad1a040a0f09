#pragma once

#include <chrono>
#include <initializer_list>
#include <string>
#include <string_view>

#include "support/error.h"

namespace tir2cl::runtime::remote {

/// The other side has gone, has missed the deadline, or sends what is no message.
struct ChannelError : DeviceError {
  enum Cause : uint8_t { Closed, TimedOut, Garbled };
  explicit ChannelError(Cause cause) : DeviceError("the connection is broken"), cause(cause) {}
  Cause cause;
};

/// Messages over a pair of file descriptors, which it does not own. Each is a 64-bit length and that many bytes.
class Channel {
 public:
  Channel(int input, int output) : input_(input), output_(output) {}

  /// Operations from now on must end within this time. Until it is called they wait for ever.
  void set_deadline(double seconds);

  /// Sends the parts as one message.
  void send(std::initializer_list<std::string_view> parts);
  std::string receive();

  /// For the exchange with a remote shell that comes before any message.
  void send_raw(std::string_view bytes);
  std::string receive_line();

 private:
  void wait(int descriptor, short event) const;
  void receive_raw(char* into, size_t size);

  int input_;
  int output_;
  std::chrono::steady_clock::time_point deadline_ = std::chrono::steady_clock::time_point::max();
};

}  // namespace tir2cl::runtime::remote
