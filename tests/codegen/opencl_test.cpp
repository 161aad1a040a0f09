#include "tests/codegen/compiling.h"

namespace tir2cl::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

TEST(OpenCl, ReadsATexelOnceAndSwizzlesIt) {
  const std::string text = opencl(sample("blend"));
  EXPECT_EQ(occurrences(text, "read_imagef("), 1);
  EXPECT_THAT(text, HasSubstr("out[y * 16 + x] = image_texel * image_texel.s3;"));
  EXPECT_THAT(text, HasSubstr("__read_only image2d_t image"));
}

TEST(OpenCl, WritesHalfPlainlyOnlyForADeviceThatHasIt) {
  EXPECT_THAT(opencl(sample("conv_f16")), HasSubstr("#ifdef cl_khr_fp16"));
  const std::string native = opencl(sample("conv_f16"), {.target = {.native_half = true}});
  EXPECT_THAT(native, HasSubstr("half4 total[1];"));
  EXPECT_THAT(native, Not(HasSubstr("#ifdef")));
}

TEST(OpenCl, EmulatedHalfRoundsAfterEachOperation) {
  EXPECT_TRUE(is_right(function_of(R"(A: T.Buffer((64,), "float16"), B: T.Buffer((64,), "uint16"))", R"(
    tx = T.launch_thread("threadIdx.x", 16)
    s = T.decl_buffer((64,), "float16", scope="shared")
    s[tx * 4:tx * 4 + 4] = A[tx * 4:tx * 4 + 4] + T.Broadcast(T.float16(512), 4) - T.Broadcast(T.float16(511), 4)
    B[tx * 4:tx * 4 + 4] = T.reinterpret("uint16x4", s[60 - tx * 4:64 - tx * 4]))")));
}

TEST(OpenCl, DividesPlainlyOnlyWhereRangesAllow) {
  const auto source = function_of(R"(A: T.Buffer((64,), "int32"), B: T.Buffer((64,), "int32"))", R"(
    tx = T.launch_thread("threadIdx.x", T.int64(64))
    B[tx] = A[tx // T.int64(3)] + A[tx % T.int64(8)] + (A[tx] - 4) // 3)");
  const std::string text = opencl(source);
  EXPECT_THAT(text, HasSubstr("A[tx / 3]"));
  EXPECT_THAT(text, HasSubstr("A[tx & 7]"));
  EXPECT_THAT(text, HasSubstr("floordiv_int("));
  EXPECT_THAT(text, Not(HasSubstr("long")));
  EXPECT_TRUE(is_right(source));
}

TEST(OpenCl, SignedArithmeticWraps) {
  EXPECT_TRUE(is_right(function_of(R"(A: T.Buffer((8,), "int32"), B: T.Buffer((8,), "int32"))", R"(
    tx = T.launch_thread("threadIdx.x", 8)
    B[tx] = T.Select(A[tx] + 2147483646 > A[tx], 1, 2) + (tx * 1000000000) // 1000000000)")));
}

TEST(OpenCl, AliasesOfOtherTypesSeeEachOthersStores) {
  EXPECT_TRUE(is_right(function_of(R"(A: T.Buffer((64,), "float32"), B: T.Buffer((64,), "uint8"))", R"(
    tx = T.launch_thread("threadIdx.x", 16)
    r = T.allocate([1], "float32", "local")
    whole = T.Buffer((1,), data=r, scope="local")
    parts = T.Buffer((4,), "uint8", data=r, scope="local")
    whole[0] = A[tx]
    B[tx * 4:tx * 4 + 4] = parts[0:4])")));
}

TEST(OpenCl, NamesThatItReservesAreChanged) {
  EXPECT_TRUE(is_right(function_of(R"(kernel: T.Buffer((8,), "float32"), fmax: T.Buffer((8,), "float32"))", R"(
    float4 = T.launch_thread("threadIdx.x", 8)
    M_PI: T.float32 = T.max(kernel[float4], T.float32(0))
    fmax[float4] = M_PI)")));
}

TEST(Limits, NameTheKernelTheRequestAndTheLimit) {
  EXPECT_EQ(messages(function_of(R"(
    tx = T.launch_thread("threadIdx.x", 64)
    s = T.decl_buffer((9000,), scope="shared")
    s[tx] = A[tx]
    B[tx] = s[63 - tx])")),
            "3: error: kernel `main_kernel` needs 36000 bytes of shared memory, but adreno-7xx allows 32768\n");
  EXPECT_THAT(messages(function_of(R"(
    tx = T.launch_thread("threadIdx.x", 64)
    B[tx] = T.Cast("float32", T.sqrt(T.Cast("float64", A[tx]))))")),
              HasSubstr("4: error: kernel `main_kernel` computes in float64"));
}

TEST(Limits, AGroupThatIsTooLargeIsRepairedUnlessLaunchesAreKept) {
  const auto source = function_of(R"(A: T.Buffer((3000,), "float32"), B: T.Buffer((3000,), "float32"))", R"(
    tx = T.launch_thread("threadIdx.x", 3000)
    B[tx] = A[2999 - tx])");
  EXPECT_TRUE(is_right(source));
  EXPECT_THAT(messages(source, {.keep_launches = true}), HasSubstr("needs 3000 work-items in a group"));
}

}  // namespace
}  // namespace tir2cl::testing
