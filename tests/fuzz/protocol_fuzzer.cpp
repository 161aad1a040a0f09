// The runner's protocol: its framing, requests to a server, and the replies that a client decodes.
#include <sys/mman.h>
#include <unistd.h>

#include "runtime/remote/channel.h"
#include "runtime/remote/protocol.h"
#include "runtime/remote/server.h"
#include "tests/fuzz/fuzzing.h"

namespace tir2cl::runtime {
namespace {

using fuzz::accepts;
using fuzz::require;

/// Agrees to everything, so that the time goes into our code and not into a driver's.
class IdleDevice final : public Device {
 public:
  const DeviceInfo& info() const override { return info_; }
  Handle allocate(const AllocateRequest&) override { return 1; }
  AllocateRequest layout(Handle) override { return {.bytes = 64}; }
  void write(Handle, std::span<const std::byte>) override {}
  void read(Handle, std::span<std::byte> bytes) override { std::fill(bytes.begin(), bytes.end(), std::byte{1}); }
  KernelInfo build(const BuildRequest& request) override { return {.log = request.source}; }
  std::string binary(Handle) override { return "binary"; }
  Handle bind(const std::vector<LaunchRequest>&) override { return 1; }
  RunResult run(const RunRequest&) override { return {}; }
  void release(Handle) noexcept override {}

 private:
  DeviceInfo info_;
};

/// A channel that, once rewound, receives what was sent to it and then finds the other side gone.
class Recording {
 public:
  Recording() = default;
  Recording(const Recording&) = delete;
  Recording& operator=(const Recording&) = delete;
  ~Recording() { close(file_); }

  remote::Channel& channel() { return channel_; }
  void rewind() const { require(lseek(file_, 0, SEEK_SET) == 0, "cannot rewind"); }

 private:
  int file_ = memfd_create("recording", 0);
  remote::Channel channel_{file_, file_};
};

void take_message(remote::Server& server, std::string_view message) {
  // That request has no arguments, and would load the real OpenCL.
  if (!message.starts_with(to_bytes(remote::Request::List))) server.answer(message);
  accepts([&] { ByteReader(message).read<std::vector<DeviceInfo>>(); });
  accepts([&] { ByteReader(message).read<AllocateRequest>(); });
  accepts([&] { ByteReader(message).read<KernelInfo>(); });
  accepts([&] { ByteReader(message).read<RunResult>(); });
}

/// A greeting line, and then messages until the bytes run out or are no message.
void take_stream(remote::Server& server, std::string_view bytes) {
  Recording recording;
  recording.channel().send_raw(bytes);
  recording.rewind();
  try {
    recording.channel().receive_line();
    while (true) take_message(server, recording.channel().receive());
  } catch (const remote::ChannelError& error) {
    require(error.cause != remote::ChannelError::TimedOut, "a closed channel times out");
  }
}

void check_framing(std::string_view bytes) {
  Recording recording;
  recording.channel().send({bytes.substr(0, bytes.size() / 3), bytes.substr(bytes.size() / 3)});
  recording.rewind();
  require(recording.channel().receive() == bytes, "a message arrives changed");
}

}  // namespace
}  // namespace tir2cl::runtime

void tir2cl::fuzz::protocol(std::string_view bytes) {
  using namespace runtime;
  remote::Server server([](std::string_view, Handle) { return std::make_shared<IdleDevice>(); });
  server.answer(to_bytes(remote::Request::Open, std::string(), Handle{1}));
  take_message(server, bytes);
  take_stream(server, bytes);
  check_framing(bytes);
}
