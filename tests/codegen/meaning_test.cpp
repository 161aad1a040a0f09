// The corners in which C, or a careless analysis, would give another result than the interpreter.

#include <fmt/core.h>

#include "runtime/function.h"
#include "tests/codegen/compiling.h"
#include "verify/comparison/reference.h"

namespace tir2cl::testing {
namespace {

using ::testing::HasSubstr;

driver::Source on_integers(const std::string& type, const std::string& value) {
  return function_of("A: T.Buffer((4,), \"" + type + "\"), B: T.Buffer((4,), \"" + type + "\")", R"(
    i = T.launch_thread("threadIdx.x", 4)
    least = T.min_value(")" + type + R"(") + T.Select(A[i] == A[i], T.Cast(")" + type + R"(", i // 2), A[i])
    minus_one = A[i] - A[3 - (3 - i)] - T.Cast(")" + type + R"(", 1 + i % 2)
    B[i] = )" + value);
}

TEST(Corners, TheLeastIntegerOverMinusOneWraps) {
  EXPECT_TRUE(gives(on_integers("int32", "least % minus_one"), {0, 0, 0, -1}));
  EXPECT_TRUE(gives(on_integers("int32", "T.Div(least, minus_one)"), {-0x1p31, 0x1p30, 0x1p31 - 1, 0x1p30 - 1}));
  EXPECT_TRUE(gives(on_integers("int64", "least // minus_one + T.truncmod(least, minus_one)"), {-0x1p63, 0x1p62}));
}

TEST(Corners, AFloatOutsideAnIntegersRangeSaturates) {
  const auto cast_to = [](const std::string& type) {
    return function_of("A: T.Buffer((4,), \"float32\"), B: T.Buffer((4,), \"" + type + "\")", R"(
    i = T.launch_thread("threadIdx.x", 4)
    far = T.Select(i == 0, T.float32("nan"), T.Cast("float32", i - 2) * T.float32(1e30))
    B[i] = T.Cast(")" + type + R"(", far + T.floor(T.abs(A[0]) * T.float32(0.001))))");
  };
  EXPECT_TRUE(gives(cast_to("int32"), {0, -0x1p31, 0, 0x1p31 - 1}));
  EXPECT_TRUE(gives(cast_to("uint32"), {0, 0, 0, 0x1p32 - 1}));
  EXPECT_TRUE(gives(cast_to("int64"), {0, -0x1p63, 0, 0x1p63}));
  EXPECT_TRUE(gives(cast_to("int8"), {0, 0, 0, -1}));
}

TEST(Corners, AWideTextureCoordinateDoesNotWrapBackInside) {
  EXPECT_TRUE(gives(function_of(R"(a: T.handle, B: T.Buffer((3,), "float32"))", R"(
    A = T.match_buffer(a, (2, 2, 4), scope="global.texture")
    i = T.launch_thread("threadIdx.x", 3)
    B[i] = T.texture2d_load(A.data, T.Cast("int64", i - 1) * T.int64(4294967296) + T.int64(1), 0, 1))"),
                    {0, 5, 0}));
}

driver::Source with_size(const std::string& statement) {
  return function_of(R"(a: T.handle, B: T.Buffer((8,), "int32"))", R"(
    n = T.int32()
    A = T.match_buffer(a, (n,), "int32")
    seed: T.int32 = n * 1664525 * 977 // 7
    i = T.launch_thread("threadIdx.x", 8)
    )" + statement);
}

TEST(Corners, ArithmeticOnASizeWraps) {
  EXPECT_TRUE(is_right(with_size("B[i] = (n * 747796405 + i) % 1001 + seed")));
  EXPECT_TRUE(is_right(with_size("B[i] = A[((n << 28) + i * 5) // 3 % n]")));
  EXPECT_TRUE(is_right(with_size("B[i] = T.Select(n + 2147483647 > i, 1, 2)")));
}

TEST(Corners, ValuesFromMemoryMixWithSizesAtAnySize) {
  const std::string text = R"(@T.prim_func
def main(A: T.Buffer(("n",), "{0}"), B: T.Buffer(("n",), "{0}")):
    n = T.{0}()
    t = T.launch_thread("threadIdx.x", 1)
    first = A[0]
    for i in range(first, first + n):
        B[i - first] = i
    for k in range(n):
        B[k] += {1}
)";
  for (const char* type : {"int32", "int64"}) {
    for (const char* value :
         {"T.Select(A[k] > first, A[k], k)", "A[k] // 2 + n // 4", "T.Select(A[k] // 2 + k < A[0] // 2 + n, k, first)"})
      EXPECT_TRUE(is_right({"test.tir", fmt::format(fmt::runtime(text), type, value)})) << type << ": " << value;
  }
}

TEST(Corners, UnscheduledNestsRunInOrderBesideKernels) {
  EXPECT_TRUE(gives(function_of(R"(
    reversed = T.alloc_buffer((64,))
    for i in range(64):
        with T.block("reversed"):
            v = T.axis.spatial(64, i)
            reversed[v] = A[63 - v]
    with T.block("by_hand"):
        t = T.launch_thread("threadIdx.x", 64)
        B[t] = reversed[t] * T.float32(2)
    for i in range(63):
        with T.block("running_total"):
            B[i + 1] = B[i + 1] + B[i]
    with T.block("first"):
        B[0] = B[2])"),
                    {372, 250, 372, 492}));
}

TEST(Corners, SizesThatWouldOverflowAnIndexAreRefused) {
  const runtime::Program program = compiled(function_of(R"(B: T.Buffer((8,), "int32"))", R"(
    n = T.int32()
    i = T.launch_thread("threadIdx.x", 8)
    B[i] = (n * 4096 + i) // 5)"))
                                       .program;
  runtime::Function function(runtime::open_device(), program);
  const auto call = [&](int64_t n) {
    runtime::Arguments arguments =
        complete_arguments(program.plan.functions[0], {},
                           {{"n", runtime::Scalar::from_double(runtime::DType::Int64, static_cast<double>(n))}});
    return function.run(arguments)[0].get(0).to_integer();
  };
  EXPECT_EQ(call(500'000), 409'600'000);
  EXPECT_THAT([&] { call(600'000); }, ::testing::ThrowsMessage<InputError>(HasSubstr("too large")));
}

driver::Source asserting(const std::string& condition) {
  return function_of(R"(B: T.Buffer((8,), "int32"), n: T.int32)", R"(
    i = T.launch_thread("threadIdx.x", 8)
    if n > 0:
        assert )" + condition + R"(, "too long"
    B[i] = i)");
}

TEST(Corners, AnAssertionInAKernelIsProvedOrMovedOrNamed) {
  EXPECT_EQ(messages(asserting("i < 8")), "");
  EXPECT_THAT(messages(asserting("i < n")), HasSubstr("5: a device cannot test this assertion"));
  EXPECT_EQ(messages(asserting("n < 8")), "");
  const auto steps = compiled(asserting("n < 8")).program.plan.functions[0].steps;
  ASSERT_EQ(steps.size(), 2);
  EXPECT_THAT(to_json(compiled(asserting("n < 8")).program.plan), HasSubstr("too long"));
}

TEST(Corners, AnInvariantConditionMayGuardBarriers) {
  const auto loop_while = [](const std::string& condition) {
    return function_of(R"(
    t = T.launch_thread("threadIdx.x", 64)
    left = T.decl_buffer((1,), "int32", scope="local")
    tile = T.decl_buffer((64,), scope="shared")
    tile[t] = A[t]
    left[0] = T.Select(A[t] == A[t], 2, t)
    while )" + condition +
                       R"(:
        T.tvm_storage_sync("shared")
        tile[t] = tile[(t + 1) % 64]
        left[0] = left[0] - 1
    B[t] = tile[t])");
  };
  EXPECT_TRUE(gives(loop_while("T.tvm_thread_invariant(left[0] > 0)"), {2, 3, 4}));
  EXPECT_TRUE(gives(loop_while("T.tvm_thread_invariant(left[0]) > 1"), {1, 2, 3}));
  EXPECT_THAT(messages(loop_while("left[0] > 0")), HasSubstr("only some work-items"));
}

TEST(Corners, AGuardMaySpanALoopWithBarriers) {
  EXPECT_TRUE(gives(function_of(R"(A: T.Buffer((64,), "float32"), B: T.Buffer((3,), "float32"))", R"(
    t = T.launch_thread("threadIdx.x", 16)
    tile = T.decl_buffer((16,), scope="shared")
    peak = T.decl_buffer((1,), scope="local")
    if t < 3:
        peak[0] = T.float32(-9)
    for step in range(4):
        tile[t] = A[step * 16 + t]
        if t < 3:
            peak[0] = T.max(peak[0], tile[15 - t])
    if t < 3:
        B[t] = peak[0])"),
                    {63, 62, 61}));
}

TEST(Corners, StoresThatDigitsOfTheWorkItemTellApartNeedNoBarrier) {
  const auto barriers = [](const std::string& index) {
    return occurrences(opencl(function_of(R"(
    t = T.launch_thread("threadIdx.x", 16)
    tile = T.decl_buffer((64,), scope="shared")
    for i in range(4):
        tile[)" + index + R"(] = A[t * 4 + i]
    for i in range(4):
        B[t * 4 + i] = tile[63 - t * 4 - i])")),
                       "barrier(");
  };
  EXPECT_EQ(barriers("t // 2 * 8 + i * 2 + t % 2"), 1);
  EXPECT_EQ(barriers("t // 2 * 8 + i * 2"), 2);
}

TEST(Corners, WorkThatAGuardTurnsOffIsNotCounted) {
  const auto plan = compiled(function_of(R"(A: T.Buffer((4096,), "float32"), B: T.Buffer((64,), "float32"))", R"(
    g = T.launch_thread("blockIdx.x", 64)
    t = T.launch_thread("threadIdx.x", 64)
    if t < 1:
        B[g] = A[g] * A[g] + T.float32(1))"))
                        .program.plan;
  const auto& launch = std::get<runtime::Launch>(plan.functions[0].steps[0]);
  EXPECT_EQ(launch.flops, runtime::SizeExpr(128));
  EXPECT_EQ(launch.bytes, runtime::SizeExpr(512));
}

}  // namespace
}  // namespace tir2cl::testing
