#include <fmt/core.h>

#include <array>
#include <numeric>

#include "runtime/plan/packing.h"
#include "runtime/text.h"
#include "tests/runtime/helpers.h"

namespace tir2cl::runtime {
namespace {

using testing::ElementsAre;

template <class... Parts>
std::string list(const Parts&... parts) {
  return join(std::array{std::string(parts)...}, ",", std::identity());
}

TEST(Arena, SmallBuffersTakeTheRoomOfALargeOne) {
  // `large` is dead by the time that `b`, `c` and `d` are live together. In whole blocks they would take 7 kB.
  const auto temporary = [](const std::string& name, int elements, int block) {
    return fmt::format(R"({{"name": "{}", "dtype": "float32", "shape": [{}], "memory": "buffer", "block": {}}})", name,
                       elements, block);
  };
  const auto add = [](const std::string& a, const std::string& b, const std::string& sum) {
    return fmt::format(R"({{"kernel": "add", "args": ["{}", "{}", "{}"], "global": [256]}})", a, b, sum);
  };
  const Plan plan = make_plan(list(buffer("x", "float32", "256"), buffer("y", "float32", "256")),
                              list(add("x", "x", "large"), add("large", "x", "a"), add("a", "x", "b"),
                                   add("b", "a", "c"), add("c", "b", "d"), add("d", "a", "y")),
                              list(temporary("large", 1024, 0), temporary("a", 256, 1), temporary("b", 256, 0),
                                   temporary("c", 256, 2), temporary("d", 256, 3)));
  const std::shared_ptr<Device> device = open_device();
  Function function(device, {{{"add", R"(__kernel void add(__global float* a, __global float* b, __global float* sum) {
                                sum[get_global_id(0)] = a[get_global_id(0)] + b[get_global_id(0)]; })"}},
                             plan});
  Tensor x = make_tensor(DType::Float32, {256}, std::vector<double>(256, 1));
  Tensor y = x;
  function.call(std::array{x.view(), y.view()});
  EXPECT_THAT(values_of(y), testing::Each(14));
  const MemoryUse use = memory_use(function.schedule(), device->info());
  EXPECT_THAT((std::array{use.temporaries, use.most_live}), ElementsAre(5120, 5120));
}

/// Passes `n` * 64 texels through two wide textures, a buffer and two tall textures, and adds 1 in each of the six
/// launches. The tall textures lie in the corners of larger images, and their rows of 2 texels need padding.
Program through_textures() {
  const auto texture = [](const std::string& name, const std::string& shape, const std::string& image, int block) {
    return fmt::format(
        R"({{"name": "{}", "dtype": "float32", "shape": [{}, 4], "memory": "image2d", "image": [{}], "block": {}}})",
        name, shape, image, block);
  };
  const auto step = [](const std::string& kernel, const std::string& from, const std::string& to, int width) {
    return fmt::format(
        R"({{"kernel": "{}", "args": ["{}", "{}", {{"dtype": "int32", "value": {}}}], "global": [["mul", "n", 64]]}})",
        kernel, from, to, width);
  };
  const auto kernel = [](const std::string& name, const std::string& parameters, const std::string& body) {
    return KernelSource{name, fmt::format(R"(__kernel void {}({}, int width) {{
      int i = get_global_id(0); int2 at = (int2)(i % width, i / width); {}; }})",
                                          name, parameters, body)};
  };
  const std::string tall = R"(["mul", "n", 32])";
  return {{kernel("spread", "__global float4* in, __write_only image2d_t out", "write_imagef(out, at, in[i] + 1)"),
           kernel("copy", "__read_only image2d_t in, __write_only image2d_t out",
                  "write_imagef(out, at, read_imagef(in, at) + 1)"),
           kernel("gather", "__read_only image2d_t in, __global float4* out", "out[i] = read_imagef(in, at) + 1")},
          make_plan(list(buffer("x", "float32", R"("n", 256)"), buffer("y", "float32", R"("n", 256)")),
                    list(step("spread", "x", "a", 64), step("copy", "a", "b", 64), step("gather", "b", "c", 64),
                         step("spread", "c", "d", 2), step("copy", "d", "e", 2), step("gather", "e", "y", 2)),
                    list(texture("a", R"("n", 64)", R"(64, "n")", 0), texture("b", R"("n", 64)", R"(64, "n")", 1),
                         R"({"name": "c", "dtype": "float32", "shape": ["n", 256], "memory": "buffer", "block": 2})",
                         texture("d", tall + ", 2", "3, " + tall, 3), texture("e", tall + ", 2", "3, " + tall, 4)))};
}

TEST(Arena, TexturesOfDifferentShapesShareMemoryWhereImagesCanLieOverBuffers) {
  const Program program = through_textures();
  const Schedule schedule = make_schedule(program.plan.functions[0], size("n", 4));
  const auto bytes_on = [&](const DeviceInfo& device) { return memory_use(schedule, device).temporaries; };
  // Padding doubles each tall texture to 8 kB. The blocks are three of 4 kB and two of 6 kB.
  EXPECT_EQ(bytes_on({.max_allocation_bytes = 1 << 20, .image_row_alignment = 64}), 16384);
  EXPECT_EQ(bytes_on({.max_allocation_bytes = 1 << 20}), 24576);
  EXPECT_EQ(bytes_on({.max_allocation_bytes = 10000, .image_row_alignment = 64}), 24576);
}

// CI also runs this test on Intel's runtime, which packs the textures where PoCL does not.
TEST(Arena, TexturesKeepTheirValuesAtEverySizeHereAndInAnotherProcess) {
  for (const bool isolated : {false, true}) {
    Function function(open_device({.isolated = isolated}), through_textures());
    for (const int64_t rows : {4, 1, 9, 0, 3}) {
      std::vector<double> values(rows * 256);
      std::iota(values.begin(), values.end(), 0);
      Tensor x = make_tensor(DType::Float32, {rows, 256}, values);
      Tensor y = x;
      function.call(std::array{x.view(), y.view()});
      std::iota(values.begin(), values.end(), 6);
      EXPECT_EQ(values_of(y), values);
    }
  }
}

}  // namespace
}  // namespace tir2cl::runtime
