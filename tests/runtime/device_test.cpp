#include "runtime/opencl/opencl_device.h"
#include "runtime/remote/protocol.h"
#include "runtime/remote/server.h"
#include "tests/runtime/helpers.h"

namespace tir2cl::runtime {
namespace {

using testing::HasSubstr;

/// A function whose kernel `second` runs `statement`, after a harmless kernel `first`.
Function two_kernels(const std::shared_ptr<Device>& device, const std::string& statement) {
  const Plan plan = make_plan(
      buffer("A", "int32", "1"),
      R"({"kernel": "first", "args": ["A"], "global": [1]}, {"kernel": "second", "args": ["A"], "global": [1]})");
  return {device,
          {{{"first", "__kernel void first(__global int* A) { A[0] = 1; }"},
            {"second", "__kernel void second(__global volatile int* A) { " + statement + " }"}},
           plan}};
}

int64_t result_of(Function function) {
  return function.run(complete_arguments(function.plan()))[0].get(0).to_integer();
}

TEST(IsolatedDevice, ACrashNamesItsKernelAndCostsOnlyItself) {
  const std::shared_ptr<Device> device = open_device({.isolated = true});
  const Handle lost = device->allocate({.bytes = 4});
  EXPECT_THAT([&] { result_of(two_kernels(device, "A[(long)A[0] << 45] = 1;")); },
              fails_with<DeviceError>("crashed while running kernel `second`"));
  Function healthy = two_kernels(device, "A[0] += 2;");
  healthy.prepare();
  EXPECT_THAT([&] { device->layout(lost); }, fails_with<DeviceError>("lost in a crash"));
  device->release(lost);
  EXPECT_EQ(result_of(std::move(healthy)), 3);
}

TEST(IsolatedDevice, AHangNamesItsKernelAndCostsOnlyItself) {
  const std::string wait_for_ever = "while (A[0] == 1) {}";
  // Filling the caches first keeps a busy machine's compiler from running into the timeout.
  two_kernels(open_device(), wait_for_ever).prepare();
  result_of(two_kernels(open_device(), "A[0] += 2;"));
  const std::shared_ptr<Device> device = open_device({.isolated = true, .timeout_seconds = 3});
  EXPECT_THAT([&] { result_of(two_kernels(device, wait_for_ever)); },
              fails_with<DeviceError>("hung while running kernel `second`"));
  EXPECT_EQ(result_of(two_kernels(device, "A[0] += 2;")), 3);
}

TEST(IsolatedDevice, ErrorsKeepTheirKind) {
  EXPECT_THAT([] { open_device({.name = "no such device", .isolated = true}); },
              fails_with<DeviceError>("note: there is `"));
  EXPECT_THAT([] { result_of(two_kernels(open_device({.isolated = true}), "misspelt;")); }, fails_with("misspelt"));
  EXPECT_THAT([] { open_device({.isolated = true, .runner = "/bin/true"}); },
              fails_with<DeviceError>("starting the runner"));
}

TEST(OpenCLDevice, SharesAQueueWithItsOwner) {
  const std::shared_ptr<OpenCLDevice> owner = OpenCLDevice::open();
  EXPECT_EQ(result_of(two_kernels(OpenCLDevice::on_queue(owner->queue()), "A[0] += 2;")), 3);
}

TEST(Server, AnswersBadRequestsWithErrors) {
  using remote::Request;
  remote::Server server(OpenCLDevice::open);
  EXPECT_THAT(server.answer(""), HasSubstr("ends too soon"));
  EXPECT_THAT(server.answer("\xFF"), HasSubstr("unknown code"));
  EXPECT_THAT(server.answer(to_bytes(Request::Run, RunRequest())), HasSubstr("no device is open"));
  server.answer(to_bytes(Request::Open, std::string(), Handle{7}));
  EXPECT_EQ(server.answer(to_bytes(Request::Allocate, AllocateRequest{.bytes = 4})),
            to_bytes(remote::Status::Done, Handle{7}));
  EXPECT_THAT(server.answer(to_bytes(Request::Read, Handle{7}, UINT64_MAX)), HasSubstr("more bytes"));
  EXPECT_THAT(server.answer(to_bytes(Request::Write, Handle{7}) + "12345"), HasSubstr("cannot copy 5 bytes"));
  EXPECT_THAT(server.answer(to_bytes(Request::Run, RunRequest{7})), HasSubstr("was released"));
  EXPECT_THAT(server.answer(to_bytes(Request::Bind, UINT64_MAX)), HasSubstr("ends too soon"));
}

}  // namespace
}  // namespace tir2cl::runtime
