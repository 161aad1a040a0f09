#include <random>

#include "codegen/tune/space.h"
#include "driver/records.h"
#include "driver/tune/search.h"
#include "ir/print/printer.h"
#include "ir/walk.h"
#include "tests/codegen/compiling.h"

namespace tir2cl::testing {
namespace {

using ::testing::HasSubstr;

std::vector<codegen::Variant> variants_of(const ir::Function& function) {
  return codegen::tuning_variants(function, {}, [] {});
}

/// Checks a few schedules of the last kernel that are drawn at random, so that every knob is turned.
void expect_schedules_are_right(const driver::Source& source) {
  const ir::Function function = compiled(source).functions[0];
  const codegen::Variant variant = variants_of(function)[0];
  ASSERT_TRUE(variant.notes.empty()) << variant.notes[0].text;
  const codegen::Space& space = *variant.kernels.back().spaces.at(0);
  std::minstd_rand random(1);
  for (int checked = 0; checked < 3;) {
    codegen::Knobs knobs = space.sizes();
    for (size_t& knob : knobs) knob = random() % knob;
    if (!space.estimate(knobs)) continue;
    const ir::Function scheduled =
        ir::map_kernels(variant.function, [&](const ir::Kernel&, ir::Location) { return space.build(knobs); });
    EXPECT_TRUE(implements(driver::tuned_function(to_string(codegen::tidy(scheduled)), function), function))
        << space.describe(knobs);
    ++checked;
  }
}

TEST(Recover, APaddedConvolution) { expect_schedules_are_right(sample("conv_f16")); }

TEST(Recover, AProductThroughSharedMemory) { expect_schedules_are_right(sample("matmul")); }

TEST(Recover, APoolThatPadsWithItsLowestValue) {
  expect_schedules_are_right(function_of(R"(A: T.Buffer((3, 9, 9), "float32"), B: T.Buffer((3, 5, 5), "float32"))", R"(
    c = T.launch_thread("blockIdx.x", 3)
    t = T.launch_thread("threadIdx.x", 25)
    B[c, t // 5, t % 5] = T.float32(-9)
    for dy, dx in T.grid(3, 3):
        y: T.int32 = t // 5 * 2 + dy - 1
        x: T.int32 = t % 5 * 2 + dx - 1
        B[c, t // 5, t % 5] = T.max(B[c, t // 5, t % 5], T.if_then_else(0 <= y and y < 9 and 0 <= x and x < 9, A[c, y, x], T.float32(-9))))"));
}

TEST(Recover, APaddedRowOfRgbPixels) {
  expect_schedules_are_right(function_of(
      R"(A: T.Buffer((6, 6, 3), "float32"), W: T.Buffer((3, 3, 4), "float32"), B: T.Buffer((6, 6, 4), "float32"))", R"(
    y = T.launch_thread("blockIdx.x", 6)
    x = T.launch_thread("threadIdx.x", 6)
    for f in range(4):
        B[y, x, f] = T.float32(0)
        for dx, c in T.grid(3, 3):
            B[y, x, f] += T.if_then_else(1 <= x + dx and x + dx < 7, A[y, x + dx - 1, c], T.float32(0)) * W[dx, c, f])"));
}

TEST(Recover, ASumAcrossThreadsOfPackedWeights) {
  expect_schedules_are_right(
      function_of(R"(W: T.Buffer((12, 8), "uint32"), X: T.Buffer((64,), "float32"), Y: T.Buffer((12,), "float32"))", R"(
    row = T.launch_thread("blockIdx.x", 12)
    k = T.launch_thread("threadIdx.x", 64)
    total = T.decl_buffer((1,), scope="local")
    weight: T.uint32 = T.bitwise_and(T.shift_right(W[row, k // 8], T.Cast("uint32", k % 8 * 4)), T.uint32(15))
    with T.attr(T.comm_reducer(lambda a, b: a + b, [T.float32(0)]), "reduce_scope", 0):
        T.tvm_thread_allreduce(T.uint32(1), X[k] * T.Cast("float32", weight), T.bool(True), total[0], k)
    if k == 0:
        Y[row] = total[0] * T.sigmoid(total[0]))"));
}

TEST(Recover, SaysWhyItCannotAndStillRegroups) {
  const ir::Function function = compiled(function_of(R"(
    tx = T.launch_thread("threadIdx.x", 64)
    B[tx] = A[tx * tx % 64] + A[tx * tx * 3 % 61] + A[tx % 7 * tx % 5])"))
                                    .functions[0];
  driver::Search search(variants_of(function), 1);
  EXPECT_THAT(search.obstacles().at(0).text, HasSubstr("not affine"));
  for (int i = 0; i < 3; ++i) EXPECT_TRUE(implements(search.build(search.propose().value()), function));
}

TEST(Variants, KeepAnAllReduceWhole) {
  const ir::Function function = compiled(sample("softmax")).functions[0];
  EXPECT_TRUE(implements(codegen::tidy(variants_of(function)[0].function), function));
}

TEST(Variants, AreAllRight) {
  const ir::Function function = compiled(function_of(R"(
    t: T.handle("float32", "global.texture") = T.nd_mem_alloc_with_scope("global.texture", T.int64(2), T.tvm_stack_make_shape(4, 4))
    with T.launch_thread("threadIdx.x", 16) as i:
        T.texture2d_store(t, i * 3 % 4, i // 4, A[i * 4:i * 4 + 4])
    i = T.launch_thread("threadIdx.x", 64)
    B[i] = T.texture2d_load(t, i % 5, i // 16, i % 4))"))
                                    .functions[0];
  const auto variants = variants_of(function);
  EXPECT_EQ(variants.back().name, "with buffers for temporaries");
  for (const auto& variant : variants) EXPECT_TRUE(implements(variant.function, function)) << variant.name;
}

TEST(Records, AKeyFollowsTheMeaningAndNotTheName) {
  const auto key = [](const std::string& name, const std::string& index) {
    driver::Source source =
        function_of("\n    tx = T.launch_thread(\"threadIdx.x\", 32)\n    B[tx] = A[" + index + "]");
    source.text.replace(source.text.find("main"), 4, name);
    return driver::record_key(compiled(source).functions[0]);
  };
  EXPECT_EQ(key("main", "tx"), key("layer", "( tx )"));
  EXPECT_NE(key("main", "tx"), key("main", "tx + 1"));
}

}  // namespace
}  // namespace tir2cl::testing
