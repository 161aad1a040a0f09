#include <array>

#include "tests/runtime/helpers.h"

namespace tir2cl::runtime {
namespace {

using testing::ElementsAre;

/// y = (x + 2 * w + 1) * 3, through a set-up and three temporaries in two blocks.
constexpr std::string_view kPlan = R"({"format": 2, "functions": [{"name": "f",
  "params": [{"name": "x", "dtype": "float32", "shape": ["n", 2], "memory": "buffer", "access": "read"},
             {"name": "w", "dtype": "float32", "shape": [2], "memory": "buffer", "access": "read", "constant": true},
             {"name": "y", "dtype": "float32", "shape": ["n", 2], "memory": "buffer", "access": "write", "result": true}],
  "temporaries": [{"name": "twice", "dtype": "float32", "shape": [2], "memory": "buffer", "constant": true},
                  {"name": "a", "dtype": "float32", "shape": ["n", 2], "memory": "buffer", "block": 0},
                  {"name": "b", "dtype": "float32", "shape": ["n", 2], "memory": "buffer", "block": 1},
                  {"name": "c", "dtype": "float32", "shape": ["n", 4], "memory": "buffer", "block": 0}],
  "setup": [{"kernel": "line", "args": ["w", "twice", {"dtype": "int32", "value": 2}, {"dtype": "int32", "value": 0}], "global": [2]}],
  "steps": [{"kernel": "add", "args": ["x", "twice", "a"], "global": [["mul", "n", 2]]},
            {"kernel": "line", "args": ["a", "b", {"dtype": "int32", "value": 1}, {"dtype": "int32", "value": 1}], "global": [["mul", "n", 2]]},
            {"kernel": "line", "args": ["b", "c", {"dtype": "int32", "value": 3}, {"dtype": "int32", "value": 0}], "global": [["mul", "n", 2]]},
            {"kernel": "line", "args": ["c", "y", {"dtype": "int32", "value": 1}, {"dtype": "int32", "value": 0}], "global": [["mul", "n", 2]]}]}]})";

Program program() {
  return {{{"line", R"(__kernel void line(__global float* in, __global float* out, int slope, int offset) {
                         out[get_global_id(0)] = in[get_global_id(0)] * slope + offset; })"},
           {"add", R"(__kernel void add(__global float* in, __global float* row, __global float* out) {
                        out[get_global_id(0)] = in[get_global_id(0)] + row[get_global_id(0) % 2]; })"}},
          parse_plan(kPlan)};
}

/// The real device, and a count of what it is asked to do.
struct CountingDevice final : Device {
  const std::shared_ptr<Device> real = open_device();
  size_t allocated = 0;
  size_t written = 0;
  size_t launched = 0;
  size_t requests = 0;

  void reset() { allocated = written = launched = requests = 0; }
  const DeviceInfo& info() const override { return real->info(); }
  Handle allocate(const AllocateRequest& request) override {
    allocated += request.bytes;
    return real->allocate(request);
  }
  AllocateRequest layout(Handle memory) override { return real->layout(memory); }
  void write(Handle memory, std::span<const std::byte> bytes) override {
    ++requests;
    written += bytes.size();
    real->write(memory, bytes);
  }
  void read(Handle memory, std::span<std::byte> bytes) override {
    ++requests;
    real->read(memory, bytes);
  }
  KernelInfo build(const BuildRequest& request) override { return real->build(request); }
  std::string binary(Handle kernel) override { return real->binary(kernel); }
  Handle bind(const std::vector<LaunchRequest>& launches) override { return real->bind(launches); }
  RunResult run(const RunRequest& request) override { return call({}, request, {}); }
  RunResult call(std::span<const Copy> writes, const RunRequest& request, std::span<const Copy> reads) override {
    ++requests;
    launched += request.count;
    for (const Copy& copy : writes) written += copy.bytes.size();
    return real->call(writes, request, reads);
  }
  void release(Handle handle) noexcept override { real->release(handle); }
};

struct Constants : testing::Test {
  std::shared_ptr<CountingDevice> device = std::make_shared<CountingDevice>();
  Function function{device, program()};
  Tensor x = make_tensor(DType::Float32, {1, 2}, {1, 2});
  Tensor w = make_tensor(DType::Float32, {2}, {10, 20});
  Tensor y{DType::Float32, {1, 2}};
};

TEST_F(Constants, ALaterCallUploadsOnlyItsInputInOneRequest) {
  function.set_constant(1, w.view());
  function.call(std::array{x.view(), y.view()});
  // The three parameters, the set-up's result, and the blocks of `c` and `b`.
  EXPECT_EQ(device->allocated, 4 * 8 + 16 + 8);
  device->reset();
  x = make_tensor(DType::Float32, {1, 2}, {3, 4});
  function.call(std::array{x.view(), y.view()});
  EXPECT_THAT(values_of(y), ElementsAre(72, 135));
  EXPECT_THAT((std::array{device->allocated, device->written, device->launched, device->requests}),
              ElementsAre(0, 8, 4, 1));
}

TEST_F(Constants, OneThatIsPassedGoesUpOnlyWhenItHasChanged) {
  function.call(std::array{x.view(), w.view(), y.view()});
  device->reset();
  function.call(std::array{x.view(), w.view(), y.view()});
  EXPECT_THAT((std::array{device->written, device->launched}), ElementsAre(8, 4));
  w.set(1, Scalar::from_double(DType::Float32, 0));
  function.call(std::array{x.view(), w.view(), y.view()});
  EXPECT_THAT(values_of(y), ElementsAre(66, 9));
}

TEST_F(Constants, EveryOtherWayToChangeOneRepeatsTheSetUp) {
  function.call(std::array{x.view(), w.view(), y.view()});
  Tensor ones = make_tensor(DType::Float32, {2}, {1, 1});
  function.write(1, ones.bytes);
  function.launch();
  EXPECT_THAT(values_of(function.read(2)), ElementsAre(12, 15));
  function.set_constant(1, w.view());
  function.call(std::array{x.view(), y.view()});
  EXPECT_THAT(values_of(y), ElementsAre(66, 129));

  const OwnedHandle own(*device, device->allocate({.bytes = 8}));
  function.attach(1, own.get());
  function.call(std::array{x.view(), y.view()});
  EXPECT_THAT(values_of(y), ElementsAre(6, 9));
  device->write(own.get(), ones.bytes);
  function.call(std::array{x.view(), y.view()});
  EXPECT_THAT(values_of(y), ElementsAre(12, 15));
}

TEST_F(Constants, OutliveAChangeOfSizeHereAndInAnotherProcess) {
  Function isolated(open_device({.isolated = true}), program());
  for (Function* each : {&function, &isolated}) {
    each->set_constant(1, w.view());
    for (const int64_t rows : {1, 3, 3, 2}) {
      Tensor zeros(DType::Float32, {rows, 2});
      Tensor result = zeros;
      device->reset();
      each->call(std::array{zeros.view(), result.view()});
      EXPECT_EQ(values_of(result).back(), 123);
      EXPECT_LE(device->launched, rows == 1 ? 5 : 4);
    }
  }
}

TEST_F(Constants, MistakesAreRefused) {
  EXPECT_THAT(
      [&] {
        function.call(std::array{x.view(), y.view()});
      },
      fails_with("`w` of `f` has not been given values"));
  EXPECT_THAT([&] { function.set_constant(0, x.view()); }, fails_with("`x` is not a constant"));
  EXPECT_THAT([&] { function.set_constant(1, x.view()); }, fails_with("`w` must be float32[2]"));
  const auto edited = [](std::string_view old_text, std::string_view new_text) {
    return [=] { parse_plan(std::string(kPlan).replace(kPlan.find(old_text), old_text.size(), new_text)); };
  };
  EXPECT_THAT(edited(R"(["w", "twice")", R"(["x", "twice")"), fails_with("takes `x`, which is no constant"));
  EXPECT_THAT(edited(R"("read", "constant")", R"("write", "constant")"), fails_with("`w` is a constant"));
  EXPECT_THAT(edited(R"("buffer", "block": 0)", R"("image2d", "image": ["n", 1], "block": 0)"),
              fails_with("another kind of memory"));
  EXPECT_THAT(edited(R"("block": 1)", R"("block": -1)"), fails_with("number of a block"));
}

}  // namespace
}  // namespace tir2cl::runtime
