#include "runtime/remote/channel.h"

#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <utility>

#include "runtime/bytes.h"
#include "runtime/tensor.h"

namespace tir2cl::runtime::remote {
namespace {

using Clock = std::chrono::steady_clock;

constexpr uint64_t kMaxMessageBytes = kMaxTensorBytes + 1024;
constexpr size_t kMaxLineBytes = 65536;

/// How many bytes a read or write moved.
size_t moved(ssize_t result) {
  if (result > 0) return result;
  if (result < 0 && (errno == EINTR || errno == EAGAIN)) return 0;
  throw ChannelError(ChannelError::Closed);
}

}  // namespace

void Channel::set_deadline(double seconds) {
  constexpr double kYear = 365.0 * 24 * 3600;
  deadline_ = Clock::now() +
              std::chrono::duration_cast<Clock::duration>(std::chrono::duration<double>(std::min(kYear, seconds)));
}

void Channel::wait(int descriptor, short event) const {
  pollfd request{descriptor, event};
  while (true) {
    const int64_t left = std::chrono::ceil<std::chrono::milliseconds>(deadline_ - Clock::now()).count();
    if (poll(&request, 1, static_cast<int>(std::clamp<int64_t>(left, 0, 3'600'000))) > 0) return;
    if (left <= 0) throw ChannelError(ChannelError::TimedOut);
  }
}

void Channel::send_raw(std::string_view bytes) {
  while (!bytes.empty()) {
    wait(output_, POLLOUT);
    // The client has a socket, which spares an application both SIGPIPE and a wait beyond the deadline.
    ssize_t result = ::send(output_, bytes.data(), bytes.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
    if (result < 0 && errno == ENOTSOCK) result = write(output_, bytes.data(), bytes.size());
    bytes.remove_prefix(moved(result));
  }
}

void Channel::receive_raw(char* into, size_t size) {
  for (size_t done = 0; done < size;) {
    wait(input_, POLLIN);
    done += moved(read(input_, into + done, size - done));
  }
}

void Channel::send(std::initializer_list<std::string_view> parts) {
  uint64_t size = 0;
  for (const std::string_view part : parts) size += part.size();
  // Short parts share a write, which over adb or ssh is a packet.
  std::string pending = to_bytes(size);
  for (const std::string_view part : parts) {
    if (part.size() < kMaxLineBytes) {
      pending += part;
    } else {
      send_raw(std::exchange(pending, {}));
      send_raw(part);
    }
  }
  send_raw(pending);
}

std::string Channel::receive() {
  uint64_t size = 0;
  receive_raw(reinterpret_cast<char*>(&size), sizeof size);
  if (size > kMaxMessageBytes) throw ChannelError(ChannelError::Garbled);
  std::string message;
  // The length is not trusted with memory: the message grows only as its bytes turn up.
  while (message.size() < size) {
    const size_t done = message.size();
    message.resize(std::min<uint64_t>(size, std::max<uint64_t>(4 * done, 4 << 20)));
    receive_raw(&message[done], message.size() - done);
  }
  return message;
}

std::string Channel::receive_line() {
  std::string line;
  for (char c = 0; receive_raw(&c, 1), c != '\n'; line.push_back(c)) {
    if (line.size() == kMaxLineBytes) throw ChannelError(ChannelError::Garbled);
  }
  return line;
}

}  // namespace tir2cl::runtime::remote
