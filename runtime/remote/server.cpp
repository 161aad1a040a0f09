#include "runtime/remote/server.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <cstdio>
#include <thread>

#include "runtime/opencl/discovery.h"
#include "runtime/opencl/opencl_device.h"
#include "runtime/remote/channel.h"
#include "runtime/remote/protocol.h"
#include "runtime/tensor.h"
#include "support/memory.h"

namespace tir2cl::runtime::remote {
namespace {

template <class... Values>
std::string done(const Values&... values) {
  return to_bytes(Status::Done, values...);
}

std::string read_memory(Device& device, ByteReader& reader) {
  const auto [memory, size] = reader.read<std::array<uint64_t, 2>>();
  if (size > device.layout(memory).bytes) throw InputError("cannot read more bytes than the memory has");
  std::string reply = done();
  const size_t start = reply.size();
  reply.resize(start + size);
  device.read(memory, std::as_writable_bytes(std::span(reply).subspan(start)));
  return reply;
}

std::string call(Device& device, ByteReader& reader) {
  const auto request = reader.read<RunRequest>();
  const auto written = reader.read<std::vector<CopySize>>();
  const auto wanted = reader.read<std::vector<CopySize>>();
  std::vector<Copy> writes;
  writes.reserve(written.size());
  for (const auto [memory, size] : written) {
    // The device only reads these bytes.
    writes.push_back({memory, std::as_writable_bytes(std::span(const_cast<char*>(reader.take(size).data()), size))});
  }
  std::string reply = done();
  size_t start = reply.size();
  uint64_t total = 0;
  for (const auto [memory, size] : wanted) {
    total += size;
    if (size > device.layout(memory).bytes || total > kMaxTensorBytes)
      throw InputError("cannot read more bytes than the memory has, or than one reply holds");
  }
  reply.resize(start + total);
  std::vector<Copy> reads;
  reads.reserve(wanted.size());
  for (const auto [memory, size] : wanted) {
    reads.push_back({memory, std::as_writable_bytes(std::span(reply).subspan(start, size))});
    start += size;
  }
  const auto begun = std::chrono::steady_clock::now();
  RunResult result = device.call(writes, request, reads);
  const std::chrono::duration<double, std::micro> taken = std::chrono::steady_clock::now() - begun;
  if (!request.timed) result.times = {{0, taken.count()}};
  reply += to_bytes(result);
  return reply;
}

/// A thread that is inside the driver cannot notice that nobody is waiting for it.
void exit_when_abandoned(int input) {
  pollfd hangup{input, POLLRDHUP};
  while (poll(&hangup, 1, -1) <= 0) {
  }
  // An idle server sees the end of its input, and leaves in good order first.
  std::this_thread::sleep_for(std::chrono::milliseconds(500));
  _exit(0);
}

}  // namespace

std::string Server::answer(std::string_view request) {
  try {
    return dispatch(request);
  } catch (const InputError& error) {
    return to_bytes(Status::InputFault) + error.what();
  } catch (const std::bad_alloc& error) {
    return to_bytes(Status::DeviceFault) + "the driver's process is " + message_of(error);
  } catch (const std::exception& error) {
    return to_bytes(Status::DeviceFault) + error.what();
  }
}

std::string Server::dispatch(std::string_view request) {
  ByteReader reader(request);
  const auto code = reader.read<Request>();
  if (code > Request::Open && !device_) throw DeviceError("no device is open");
  switch (code) {
    case Request::List: return done(opencl::describe_devices());
    case Request::Open: {
      const auto name = reader.read<std::string_view>();
      device_ = open_(name, reader.read<Handle>());
      return done(device_->info());
    }
    case Request::Allocate: return done(device_->allocate(reader.read<AllocateRequest>()));
    case Request::Layout: return done(device_->layout(reader.read<Handle>()));
    case Request::Write: {
      const auto memory = reader.read<Handle>();
      device_->write(memory, std::as_bytes(std::span(reader.rest().data(), reader.rest().size())));
      return done();
    }
    case Request::Read: return read_memory(*device_, reader);
    case Request::Build: return done(device_->build(reader.read<BuildRequest>()));
    case Request::Binary: return done(device_->binary(reader.read<Handle>()));
    case Request::Bind: return done(device_->bind(reader.read<std::vector<LaunchRequest>>()));
    case Request::Run: return done(device_->run(reader.read<RunRequest>()));
    case Request::BuildAll: return done(device_->build_all(reader.read<std::vector<BuildRequest>>()));
    case Request::Call: return call(*device_, reader);
    case Request::Release: device_->release(reader.read<Handle>()); break;
  }
  return {};
}

void serve_standard_streams() {
  std::signal(SIGPIPE, SIG_IGN);
  Channel channel(STDIN_FILENO, fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 3));
  dup2(STDERR_FILENO, STDOUT_FILENO);
  int status = 0;
  try {
    std::thread(exit_when_abandoned, STDIN_FILENO).detach();
    Server server(OpenCLDevice::open);
    channel.send_raw(std::string(kGreeting) + "\n");
    while (true) {
      const std::string reply = server.answer(channel.receive());
      std::fflush(stdout);
      if (!reply.empty()) channel.send({reply});
    }
  } catch (const ChannelError& error) {
    if (error.cause == ChannelError::Garbled) {
      std::fputs("tir2cl-runner: error: the input is not tir2cl's protocol\n", stderr);
      status = 1;
    }
  } catch (const std::exception&) {
    // Only a message's bytes, or a thread's stack, can be lacking here.
    std::fputs("tir2cl-runner: error: out of memory\n", stderr);
    status = 1;
  }
  // Drivers' exit handlers are slow, and have nothing left to save.
  _exit(status);
}

}  // namespace tir2cl::runtime::remote
