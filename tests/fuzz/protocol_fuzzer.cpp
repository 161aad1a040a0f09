// The runner's protocol: requests to a server, and the replies that a client decodes.
#include "runtime/remote/protocol.h"
#include "runtime/remote/server.h"
#include "tests/fuzz/fuzzing.h"

namespace tir2cl::runtime {
namespace {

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

}  // namespace
}  // namespace tir2cl::runtime

void tir2cl::fuzz(std::string_view bytes) {
  using namespace runtime;
  using remote::Request;
  remote::Server server([](std::string_view, Handle) { return std::make_shared<IdleDevice>(); });
  server.answer(to_bytes(Request::Open, std::string(), Handle{1}));
  // That request has no arguments, and would load the real OpenCL.
  if (!bytes.starts_with(to_bytes(Request::List))) server.answer(bytes);
  allow_refusal([&] { ByteReader(bytes).read<std::vector<DeviceInfo>>(); });
  allow_refusal([&] { ByteReader(bytes).read<KernelInfo>(); });
  allow_refusal([&] { ByteReader(bytes).read<RunResult>(); });
}
