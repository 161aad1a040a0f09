#include <malloc.h>

#include "runtime/launch/device_limits.h"
#include "support/parallel.h"
#include "tests/runtime/helpers.h"

namespace tir2cl::runtime {
namespace {

using testing::Each;
using testing::ElementsAre;

/// The real device, behind the smaller limits of a phone.
struct SmallDevice final : Device {
  const std::shared_ptr<Device> real = open_device();
  DeviceInfo limits = real->info();
  /// What kernels report as their largest group, and the size above which launches are refused.
  uint64_t reported_group = 4096;
  uint64_t accepted_group = 4096;
  std::vector<LaunchRequest> bound;
  int allocations = 0;
  /// The last sequence, until it is released. It keeps its memory alive.
  Handle sequence = 0;

  const DeviceInfo& info() const override { return limits; }
  Handle allocate(const AllocateRequest& request) override {
    ++allocations;
    EXPECT_EQ(sequence, 0) << "old memory is still held";
    return real->allocate(request);
  }
  AllocateRequest layout(Handle memory) override { return real->layout(memory); }
  void write(Handle memory, std::span<const std::byte> bytes) override { real->write(memory, bytes); }
  void read(Handle memory, std::span<std::byte> bytes) override { real->read(memory, bytes); }
  KernelInfo build(const BuildRequest& request) override {
    KernelInfo info = real->build(request);
    info.max_group_size = reported_group;
    return info;
  }
  std::string binary(Handle kernel) override { return real->binary(kernel); }
  Handle bind(const std::vector<LaunchRequest>& launches) override { return sequence = real->bind(bound = launches); }
  RunResult run(const RunRequest& request) override {
    return group_size(bound.at(request.first).local) > accepted_group ? RunResult{{}, true} : real->run(request);
  }
  void release(Handle handle) noexcept override {
    if (handle == sequence) sequence = 0;
    real->release(handle);
  }
};

Function saxpy(const std::shared_ptr<Device>& device) { return {device, load_program("samples/embed/saxpy.cl")}; }

struct SaxpyCall {
  SaxpyCall(double scale, int64_t n)
      : a(make_tensor(DType::Float32, {}, {scale})),
        x(make_tensor(DType::Float32, {n}, std::vector<double>(n, 1))),
        y(DType::Float32, {n}) {}
  void operator()(Function& function) { function.call(std::array{a.view(), x.view(), y.view()}); }
  Tensor a;
  Tensor x;
  Tensor y;
};

TEST(Function, FollowsScalarsAndSizesFromCallToCall) {
  const auto device = std::make_shared<SmallDevice>();
  Function function = saxpy(device);
  for (const auto& [scale, n] : {std::pair{2, 70}, {3, 70}, {4, 0}, {5, 1}}) {
    SaxpyCall call(scale, n);
    call(function);
    call(function);
    EXPECT_EQ(values_of(call.y), std::vector<double>(n, 2 * scale));
  }
  // The buffers of the first call have room for the others.
  EXPECT_EQ(device->allocations, 2);
}

TEST(Function, TakesCallsFromManyThreads) {
  const std::shared_ptr<Device> device = open_device();
  Function shared = saxpy(device);
  parallel_for(
      6,
      [&](size_t thread) {
        Function own = saxpy(device);
        SaxpyCall call(static_cast<double>(thread), 10 + static_cast<int64_t>(thread));
        for (int round = 0; round < 40; ++round) call(round % 2 == 0 ? shared : own);
        EXPECT_THAT(values_of(call.y), Each(40.0 * thread));
      },
      6);
}

TEST(Function, TenThousandCallsDoNotGrowMemory) {
  Function function = saxpy(open_device());
  SaxpyCall call(1, 64);
  SaxpyCall resized(1, 65);
  const auto bytes_after = [&](int calls) {
    for (int index = 0; index < calls; ++index) {
      call(function);
      if (index % 10 == 0) resized(function);
      if (index % 10 == 0) function.time(2);
    }
    return mallinfo2().uordblks;
  };
  // Long enough for the driver's own pools to fill.
  const size_t before = bytes_after(2'000);
  EXPECT_LT(bytes_after(10'000), before + 16'000);
  EXPECT_THAT(values_of(call.y), Each(12'000));
}

TEST(Function, TimesEachLaunchOfEachCall) {
  Function function = saxpy(open_device());
  function.load(complete_arguments(function.plan(), {}, size("n", 64)));
  const std::vector<std::vector<LaunchTime>> times = function.time(300);
  ASSERT_EQ(times.size(), 300);
  EXPECT_THAT(times, Each(testing::SizeIs(1)));
  EXPECT_GT(times.back()[0].start, times.front()[0].start);
}

TEST(Function, RefusesAttachedMemoryThatIsTooSmall) {
  const std::shared_ptr<Device> device = open_device();
  Function function = saxpy(device);
  const OwnedHandle memory(*device, device->allocate({.bytes = 16}));
  function.attach(2, memory.get());
  SaxpyCall(3, 4)(function);
  EXPECT_THAT(values_of(function.read(2)), Each(3));
  EXPECT_THAT([&] { SaxpyCall(3, 5)(function); }, fails_with("needs a buffer of 20 bytes"));
}

TEST(Function, LaysTensorsOutInImages) {
  const Program program{
      {{"k", R"(
      __kernel void k(__read_only image2d_t one, __read_only image2d_array_t packed, __write_only image2d_t out) {
        const int x = get_global_id(0);
        write_imagef(out, (int2)(x, 0), read_imagef(one, (int2)(x, 0)).x + read_imageui(packed, (int4)(0, 0, x, 0)).y);
      })"}},
      make_plan(R"({"name": "one", "dtype": "float16", "shape": [2], "memory": "image2d", "image": [2, 1], "lanes": 1},
                   {"name": "packed", "dtype": "uint8", "shape": [2, 8], "memory": "image2d_array", "image": [1, 1, 2], "texel": "uint16"},
                   {"name": "out", "dtype": "float32", "shape": [2], "memory": "image2d", "image": [2, 1], "lanes": 1})",
                R"({"kernel": "k", "args": ["one", "packed", "out"], "global": [2]})")};
  Function function(open_device(), program);
  const Tensor packed = make_tensor(DType::UInt8, {2, 8}, {0, 0, 1, 1, 0, 0, 0, 0, 0, 0, 7});
  const Arguments arguments =
      complete_arguments(function.plan(), {make_tensor(DType::Float16, {2}, {0.5, 0.25}), packed, std::nullopt});
  EXPECT_THAT(values_of(function.run(arguments)[2]), ElementsAre(257.5, 7.25));
}

TEST(Function, NamesTheKernelThatDisagreesWithItsPlan) {
  const auto run = [](const std::string& source, const std::string& name = "k") {
    const Plan plan = make_plan(buffer("A", "int32", "1"), R"({"kernel": "k", "args": ["A"], "global": [1]})");
    Function(open_device(), {{{name, source}}, plan}).prepare();
  };
  EXPECT_THAT([&] { run("", "other"); }, fails_with("no line `// Function: k`"));
  EXPECT_THAT([&] { run("__kernel void k() { misspelt; }"); },
              testing::AllOf(fails_with("kernel `k` does not build"), fails_with("misspelt")));
  EXPECT_THAT([&] { run("__kernel void k() {}"); }, fails_with("takes 0 arguments, but the plan passes 1"));
  EXPECT_THAT([&] { run("__kernel void k(char c) {}"); }, fails_with("argument 0 of kernel `k`"));
  EXPECT_THAT([&] { run("__kernel void j() {}"); }, fails_with("no kernel of that name"));
}

class Limits : public testing::Test {
 protected:
  /// Each work-item of 2 x 2 groups of 12 x 4 stores all that it knows of its place.
  Tensor run(const std::string& extra_statements = "", bool regroup = true) {
    Program program{{{"k", R"(
        __kernel __attribute__((reqd_work_group_size(12, 4, 1))) void k(__global int* A) {
          // The word barrier in a comment is no barrier.
          const int group = get_group_id(1) * get_num_groups(0) + get_group_id(0);
          const int item = get_local_id(1) * get_local_size(0) + get_local_id(0);
          A[group * 48 + item] = get_global_id(1) * 100 + get_global_id(0);)" +
                               extra_statements + "}"}},
                    make_plan(buffer("A", "int32", "192"),
                              R"({"kernel": "k", "args": ["A"], "global": [24, 8], "local": [12, 4], "line": 7})")};
    std::get<Launch>(program.plan.functions[0].steps[0]).regroup = regroup;
    Function function(device, program);
    return function.run(complete_arguments(function.plan()))[0];
  }

  const std::shared_ptr<SmallDevice> device = std::make_shared<SmallDevice>();
};

TEST_F(Limits, RegroupsForTheDeviceWithTheSameResult) {
  const Tensor planned = run();
  device->limits.max_group_size = 16;
  device->limits.max_group_extents = {8, 8, 8};
  EXPECT_EQ(run(), planned);
  EXPECT_THAT(device->bound[0].local, ElementsAre(8, 2));
}

TEST_F(Limits, RegroupsForAKernelOnlyOnceALaunchIsRefused) {
  device->reported_group = 24;
  const Tensor planned = run();
  EXPECT_THAT(device->bound[0].local, ElementsAre(12, 4));
  device->accepted_group = 24;
  EXPECT_EQ(run(), planned);
  EXPECT_THAT(device->bound[0].local, ElementsAre(12, 2));
}

TEST_F(Limits, NamesKernelLineRequestAndLimitWhereItCannotRegroup) {
  device->reported_group = device->accepted_group = 24;
  EXPECT_THAT([&] { run("", false); },
              testing::AllOf(fails_with<DeviceError>("kernel `k` (line 7) asks for work-groups of 48 (12 x 4)"),
                             fails_with<DeviceError>("it allows 24")));
  device->limits.max_group_extents = {8, 8, 8};
  EXPECT_THAT([&] { run("barrier(CLK_GLOBAL_MEM_FENCE);"); }, fails_with<DeviceError>("allows 8 along axis 0"));
}

TEST_F(Limits, NamesTheOtherLimits) {
  device->limits.fp64 = false;
  EXPECT_THAT([&] { run("double unsupported = ;"); }, fails_with<DeviceError>("(line 7) uses float64"));
  device->limits.local_memory_bytes = 100;
  EXPECT_THAT([&] { run("__local int s[48]; s[item] = 1; barrier(CLK_LOCAL_MEM_FENCE); A[0] = s[47 - item];"); },
              fails_with<DeviceError>("bytes of local memory"));
  device->limits.max_argument_bytes = 4;
  EXPECT_THAT([&] { run(); }, fails_with<DeviceError>("takes 1 arguments in 8 bytes"));
  device->limits.max_allocation_bytes = 100;
  EXPECT_THAT([&] { run(); }, fails_with<DeviceError>("`A` needs 768 bytes"));
  device->limits.max_image = {16, 16, 2};
  const Plan plan = make_plan(
      R"({"name": "T", "dtype": "float32", "shape": [4], "memory": "image2d_array", "image": [1, 1, 3]})", "");
  EXPECT_THAT([&] { Function(device, {{}, plan}).prepare(); }, fails_with<DeviceError>("`T` needs a layer count of 3"));
}

}  // namespace
}  // namespace tir2cl::runtime
