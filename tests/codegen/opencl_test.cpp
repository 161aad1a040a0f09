#include <fmt/core.h>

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
  EXPECT_THAT(native, HasSubstr("half4 total;"));
  EXPECT_THAT(native, Not(HasSubstr("#ifdef")));
}

TEST(OpenCl, EmulatedHalfRoundsAfterEachOperation) {
  EXPECT_TRUE(is_right(function_of(R"(A: T.Buffer((64,), "float16"), B: T.Buffer((64,), "uint16"))", R"(
    tx = T.launch_thread("threadIdx.x", 16)
    s = T.decl_buffer((64,), "float16", scope="shared")
    s[tx * 4:tx * 4 + 4] = A[tx * 4:tx * 4 + 4] + T.Broadcast(T.float16(512), 4) - T.Broadcast(T.float16(511), 4)
    B[tx * 4:tx * 4 + 4] = T.reinterpret("uint16x4", s[60 - tx * 4:64 - tx * 4]))")));
}

TEST(OpenCl, ReadsAlignedHalvesThroughATypedPointer) {
  const auto source = function_of(R"(A: T.Buffer((68,), "float16"), B: T.Buffer((64,), "float16"))", R"(
    tx = T.launch_thread("threadIdx.x", 16)
    B[tx * 4:tx * 4 + 4] = T.max(A[tx * 4:tx * 4 + 4], T.exp(A[tx * 4 + 1:tx * 4 + 5])))");
  EXPECT_THAT(opencl(source), HasSubstr("#define f16_load_aligned4(i, p) ((__global const half4*)(p))[i]"));
  EXPECT_THAT(opencl(source, {.target = {.native_half = true}}), HasSubstr("__global half4* restrict B"));
  EXPECT_TRUE(is_right(source));

  // NVIDIA's compiler has no built-in that takes a half.
  const std::string nvidia = opencl(source, {.target = {.is_nvidia = true}});
  EXPECT_THAT(nvidia, HasSubstr("f16_convert4(exp(f16_to_float4(f16_load4(0, A + "));
  const std::string staged = opencl(function_of(R"(A: T.Buffer((64,), "float16"), B: T.Buffer((64,), "float16"))", R"(
    tx = T.launch_thread("threadIdx.x", 64)
    s = T.decl_buffer((64,), "float16", scope="shared")
    s[tx] = A[tx]
    B[tx] = s[63 - tx])"),
                                    {.target = {.is_nvidia = true}});
  EXPECT_THAT(staged, HasSubstr("= f16_local_load(63 - tx, s)"));
  for (const char* built_in : {"vload", "vstore", "convert_half"}) EXPECT_THAT(nvidia, Not(HasSubstr(built_in)));
}

TEST(OpenCl, NeverTakesTheAddressOfAPrivateArray) {
  const auto with = [](const std::string& statement) {
    return function_of(R"(
    tx = T.launch_thread("threadIdx.x", 8)
    r = T.decl_buffer((8,), scope="local")
    r[0:4] = A[tx * 8:tx * 8 + 4]
    r[4:8] = A[tx * 8 + 4:tx * 8 + 8]
    )" + statement + R"(
    B[tx * 8:tx * 8 + 4] = r[0:4]
    B[tx * 8 + 4:tx * 8 + 8] = r[4:8])");
  };
  EXPECT_THAT(opencl(with("r[1] = r[1] + r[6]")), HasSubstr("r[0].s1 += r[1].s2;"));
  for (const char* statement : {"r[1] = r[1] + r[6]", "r[0] = r[tx]", "r[0:4] = r[1:5]", "r[0:2] = r[6:8]"}) {
    EXPECT_THAT(opencl(with(statement)), Not(::testing::ContainsRegex("\\*\\)r|, r[) ]"))) << statement;
    EXPECT_TRUE(is_right(with(statement))) << statement;
  }
}

TEST(OpenCl, UsesTheSamplerOnlyForAReadThatMayBeOutside) {
  const auto at_row = [](const std::string& row) {
    return function_of(R"(a: T.handle, B: T.Buffer((8,), "float32"))", R"(
    A = T.match_buffer(a, (8, 1, 4), scope="global.texture")
    t = T.launch_thread("threadIdx.x", 8)
    B[t] = )" + row);
  };
  const auto padded = at_row("T.if_then_else(t > 0, T.texture2d_load(A.data, 0, t - 1, 2), T.float32(-1))");
  EXPECT_THAT(opencl(at_row("T.texture2d_load(A.data, 0, t, 2)")), Not(HasSubstr("sampler")));
  EXPECT_THAT(opencl(padded), HasSubstr("sampler"));
  EXPECT_TRUE(gives(padded, {-1, 2, 6}));
}

TEST(OpenCl, AGroupIsCutToWhatAnAdrenosRegistersAllow) {
  const auto summing = [](int terms) {
    return function_of(R"(A: T.Buffer((65536,), "float32"), B: T.Buffer((2048,), "float32"))", R"(
    t = T.launch_thread("threadIdx.x", 512)
    total = T.decl_buffer((4,), scope="local")
    total[0:4] = T.Broadcast(T.float32(0), 4)
    for k in range()" + std::to_string(terms) + R"():
        total[0:4] = total[0:4] + A[k * 2048 + t * 4:k * 2048 + t * 4 + 4]
    B[t * 4:t * 4 + 4] = total[0:4])");
  };
  EXPECT_THAT(messages(summing(30), {.explain = true}), HasSubstr("512 x 1 x 1 become 256 x 1 x 1"));
  EXPECT_THAT(messages(summing(4), {.explain = true}), Not(HasSubstr("become")));
  EXPECT_THAT(messages(summing(30), {.keep_launches = true, .explain = true}), Not(HasSubstr("become")));
  EXPECT_TRUE(is_right(summing(30)));
}

TEST(OpenCl, AnAdrenoKeepsALongUnrolledLoopUnlessItPicksRegisters) {
  const auto unrolling = [](const std::string& slot) {
    return function_of(R"(A: T.Buffer((640,), "float32"), B: T.Buffer((1,), "float32"))", R"(
    t = T.launch_thread("threadIdx.x", 1)
    r = T.decl_buffer((10,), scope="local")
    for k in T.unroll(10):
        r[k] = A[k]
    for k in T.unroll(10):
        for i in T.unroll(64):
            r[)" + slot + R"(] += A[k * 64 + i]
    B[t] = r[3])");
  };
  EXPECT_THAT(opencl(unrolling("3")), HasSubstr("for (int k"));
  EXPECT_THAT(opencl(unrolling("k")), Not(HasSubstr("for (")));
  EXPECT_THAT(opencl(unrolling("3"), {.target = {}}), Not(HasSubstr("for (")));
}

TEST(OpenCl, AnAdrenoDividesSmallNumbersByMultiplying) {
  const auto dividing = [](int count) {
    std::string body = "\n    i = T.launch_thread(\"blockIdx.x\", " + std::to_string(count) + ")";
    int column = 0;
    for (const char* divisor : {"3", "7", "129", "255", "16385", "32767"})
      body += fmt::format("\n    B[i, {0}] = i // {1} * 32768 + i % {1}", column++, divisor);
    return function_of(fmt::format(R"(B: T.Buffer(({}, 6), "int32"))", count), body);
  };
  EXPECT_THAT(opencl(dividing(32768)), HasSubstr("floormod_7("));
  EXPECT_THAT(opencl(dividing(32769)), HasSubstr(" % 7"));
  EXPECT_TRUE(is_right(dividing(32768)));
}

TEST(OpenCl, DividesPlainlyOnlyWhereRangesAllow) {
  const auto source = function_of(R"(A: T.Buffer((64,), "int32"), B: T.Buffer((64,), "int32"))", R"(
    tx = T.launch_thread("threadIdx.x", T.int64(64))
    B[tx] = A[tx // T.int64(3)] + A[tx % T.int64(8)] + (A[tx] - 4) // 3)");
  const std::string text = opencl(source);
  EXPECT_THAT(text, HasSubstr("A[floordiv_3(tx)]"));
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

TEST(OpenCl, AKernelDoesNotTakeTheNameOfABuiltIn) {
  EXPECT_TRUE(is_right(function_of(R"(
    T.attr([A, B], "tir2cl.kernel", "normalize")
    tx = T.launch_thread("threadIdx.x", 64)
    B[tx] = A[tx])")));
}

TEST(OpenCl, SignedVectorsWrap) {
  const auto source = function_of(R"(A: T.Buffer((8,), "int32"), B: T.Buffer((8,), "int32"))", R"(
    tx = T.launch_thread("threadIdx.x", 2)
    B[tx * 4:tx * 4 + 4] = T.max(A[tx * 4:tx * 4 + 4] + 2147483646, A[tx * 4:tx * 4 + 4]))");
  EXPECT_THAT(opencl(source), HasSubstr("uint4"));
  EXPECT_TRUE(is_right(source));
}

TEST(OpenCl, BuiltInsOfOnly32BitsTakeNarrowerOperands) {
  EXPECT_TRUE(is_right(function_of(R"(A: T.Buffer((4,), "int16"), B: T.Buffer((4,), "int16"))", R"(
    tx = T.launch_thread("threadIdx.x", 1)
    B[0:4] = T.call_extern("int16x4", "mul24", A[0:4], A[0:4]))")));
  EXPECT_THAT(messages(function_of(R"(A: T.Buffer((4,), "int64"))", R"(
    tx = T.launch_thread("threadIdx.x", 4)
    A[tx] = T.call_extern("int64", "mul24", A[tx], A[tx]))")),
              HasSubstr("4: error: OpenCL has no `mul24` for int64"));
}

TEST(OpenCl, LdexpDoesNotOverflowBeforeItsResultDoes) {
  EXPECT_TRUE(is_right(function_of(R"(
    tx = T.launch_thread("threadIdx.x", 64)
    B[tx] = T.ldexp(A[tx] * T.float32(1e-30), T.Cast("float32", tx + 130)))")));
}

TEST(OpenCl, ABufferThatWorkItemsExchangeIsNotRestricted) {
  const auto source = function_of(R"(A: T.Buffer((64,), "float32"), B: T.Buffer((128,), "float32"))", R"(
    tx = T.launch_thread("threadIdx.x", 64)
    B[tx] = A[tx]
    T.tvm_storage_sync("shared")
    B[tx + 64] = B[63 - tx])");
  EXPECT_THAT(opencl(source), HasSubstr("(__global const float* restrict A, __global float* B)"));
  EXPECT_THAT(opencl(source), HasSubstr("CLK_GLOBAL_MEM_FENCE"));
  EXPECT_TRUE(is_right(source));
}

TEST(OpenCl, ADeepOperandUnderAConditionIsSplitAndStaysGuarded) {
  std::string value = "64 // tx";
  for (int i = 0; i < 300; ++i) value.insert(0, "T.max(").append(", A[(tx + " + std::to_string(i) + ") % 64] - 20)");
  EXPECT_TRUE(is_right(function_of(R"(A: T.Buffer((64,), "int32"), B: T.Buffer((64,), "int32"))", R"(
    tx = T.launch_thread("threadIdx.x", 64)
    B[tx] = T.if_then_else(tx == 0, 7, )" + value + ")")));
}

TEST(Limits, NestingStopsShortOfWhatADriverRefuses) {
  std::string body = "\n tx = T.launch_thread(\"threadIdx.x\", 64)";
  for (size_t depth = 1; depth <= 260; ++depth) body += "\n" + std::string(depth, ' ') + "if A[tx] > 0:";
  EXPECT_THAT(messages(function_of(body + " B[tx] = 1")),
              HasSubstr("254: error: loops and conditions nest too deeply"));
}

TEST(Limits, NameTheKernelTheRequestAndTheLimit) {
  EXPECT_EQ(messages(function_of(R"(
    tx = T.launch_thread("threadIdx.x", 64)
    s = T.decl_buffer((9000,), scope="shared")
    s[tx * 142 + 53] = A[tx]
    B[tx] = s[8999 - tx * 142] + s[0])")),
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
