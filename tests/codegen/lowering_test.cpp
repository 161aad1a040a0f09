#include "tests/codegen/compiling.h"

namespace tir2cl::testing {
namespace {

using ::testing::HasSubstr;

TEST(Samples, AreRightAtEveryLevel) {
  for (const char* name : {"blend", "conv_f16", "matmul", "softmax"}) EXPECT_TRUE(is_right(sample(name))) << name;
}

TEST(Vectorize, GivesVectorAccesses) {
  const auto source = function_of(R"(
    tx = T.launch_thread("threadIdx.x", 16)
    for c in T.vectorized(4):
        B[tx * 4 + c] = T.if_then_else(c < 3, A[tx * 4 + c], T.float32(1)) * A[c * 16 + tx])");
  EXPECT_THAT(opencl(source), HasSubstr("__global float4* restrict B"));
  EXPECT_TRUE(is_right(source));
}

TEST(Vectorize, KeepsALoopWhoseIterationsDependOnEachOther) {
  EXPECT_TRUE(is_right(function_of(R"(
    tx = T.launch_thread("threadIdx.x", 8)
    for c in range(8):
        B[tx * 8 + c] = A[tx * 8 + c]
    for c in T.vectorized(4):
        B[tx * 8 + c + 1] = B[tx * 8 + c] + T.float32(1))")));
}

TEST(Vectorize, NestedGathersGrowWithTheLanesAndNotTheirPowers) {
  EXPECT_TRUE(is_right(function_of(R"(I: T.Buffer((40,), "int32"), B: T.Buffer((32,), "int32"))", R"(
    tx = T.launch_thread("threadIdx.x", 2)
    for i in T.vectorized(16):
        B[tx * 16 + i] = I[I[I[I[I[i * i % 47] % 47] % 47] % 47] % 32])")));
}

TEST(VirtualThreads, ExchangeSharedMemoryStatementByStatement) {
  EXPECT_TRUE(is_right(function_of(R"(
    vt = T.launch_thread("vthread", 4)
    tx = T.launch_thread("threadIdx.x", 16)
    s = T.decl_buffer((64,), scope="shared")
    s[vt * 16 + tx] = A[vt * 16 + tx]
    s[vt * 16 + tx] = s[63 - vt * 16 - tx] + s[vt * 16 + tx] * T.float32(2)
    B[vt * 16 + tx] = s[(vt * 16 + tx + 5) % 64])")));
}

TEST(VirtualThreads, AllReadAnElementBeforeAnyUpdatesIt) {
  EXPECT_TRUE(gives(function_of(R"(
    tx = T.launch_thread("threadIdx.x", 1)
    vt = T.launch_thread("vthread", 4)
    B[vt // 2] = B[vt // 2] + A[5])"),
                    {5, 6, 2}));
}

TEST(VirtualThreads, StayInLockstepInALoopOfUnevenLength) {
  EXPECT_TRUE(gives(function_of(R"(
    tx = T.launch_thread("threadIdx.x", 1)
    vt = T.launch_thread("vthread", 2)
    for i in range(vt * 2, 3 + vt):
        B[i] = A[vt * 10 + i])"),
                    {0, 1, 2, 13}));
  EXPECT_TRUE(is_right(function_of(R"(
    tx = T.launch_thread("threadIdx.x", 2)
    vt = T.launch_thread("vthread", 3)
    if vt != 1:
        for i in range(T.Cast("int32", A[tx * 3 + vt] * T.float32(4)) % 4 + 4):
            B[tx * 32 + vt + i] = A[vt * 8 + i])")));
}

TEST(VirtualThreads, StayInLockstepInABranch) {
  EXPECT_TRUE(gives(function_of(R"(
    tx = T.launch_thread("threadIdx.x", 1)
    vt = T.launch_thread("vthread", 3)
    if vt < 2:
        B[vt] = A[vt + 10]
        B[vt + 2] = B[1 - vt])"),
                    {10, 11, 11, 10}));
}

TEST(VirtualThreads, MayNotLeaveALoopThatStoresAtDifferentTimes) {
  EXPECT_THAT(messages(function_of(R"(
    tx = T.launch_thread("threadIdx.x", 1)
    vt = T.launch_thread("vthread", 2)
    while B[vt] < A[vt]:
        B[vt] = B[vt] + B[1 - vt])")),
              HasSubstr("could leave it at different times"));
}

const std::string kTextureOut =
    R"(A: T.Buffer((64,), "float32"), B: T.Buffer((1, 16, 4), "float32", scope="global.texture"))";

TEST(Texels, ALoopOverChannelsBecomesOneStore) {
  const auto source = function_of(kTextureOut, R"(
    tx = T.launch_thread("threadIdx.x", 16)
    for c in range(4):
        T.texture2d_store(B.data, tx, 0, A[c * 16 + tx]))");
  EXPECT_EQ(compiled(source).program.kernels.size(), 1);
  EXPECT_TRUE(is_right(source));
}

TEST(Texels, EachChannelMayHaveALocalOfItsOwn) {
  const auto source = function_of(kTextureOut, R"(
    tx = T.launch_thread("threadIdx.x", 16)
    for c in T.vectorized(4):
        r = T.decl_buffer((2,), scope="local")
        for i in range(2):
            r[i] = A[c * 16 + tx] * A[i]
        T.texture2d_store(B.data, tx, 0, r[0] - r[1]))");
  EXPECT_EQ(compiled(source).program.kernels.size(), 1);
  EXPECT_TRUE(is_right(source));
}

TEST(Texels, AWorkItemMayAccumulateInItsOwn) {
  EXPECT_TRUE(is_right(function_of(kTextureOut, R"(
    tx = T.launch_thread("threadIdx.x", 16)
    T.texture2d_store(B.data, tx, 0, T.Broadcast(T.float32(1), 4))
    for k in range(3):
        T.texture2d_store(B.data, tx, 0, T.texture2d_load(B.data, tx, 0, T.Ramp(0, 1, 4)) + A[k * 4:k * 4 + 4]))")));
}

TEST(Texels, ReadingANeighbourOfAWrittenTextureIsAnError) {
  EXPECT_THAT(messages(function_of(kTextureOut, R"(
    tx = T.launch_thread("threadIdx.x", 15)
    T.texture2d_store(B.data, tx, 0, T.texture2d_load(B.data, tx + 1, 0, T.Ramp(0, 1, 4))))")),
              HasSubstr("4: error: this kernel writes texture `B`"));
}

TEST(Plans, CountTheStepsOfAScanOnTheHost) {
  EXPECT_TRUE(is_right(function_of("a: T.handle", R"(
    n = T.int32()
    A = T.match_buffer(a, (n,), "int32")
    steps: T.int32 = T.Cast("int32", T.ceil(T.log2(T.Cast("float64", n))))
    for i in range(steps):
        bx = T.launch_thread("blockIdx.x", n)
        A[bx] = A[bx] + steps - i + T.Cast("int32", T.ceil(T.log2(T.float64(300)))) * T.Cast("int32", T.ceil(T.log2(T.Cast("float64", n + 40)))))")));
}

TEST(Plans, WriteOutAFixedHostLoopAndKeepASymbolicOne) {
  const auto steps_for = [](const std::string& count) {
    const auto source =
        function_of(R"(A: T.Buffer((64,), "float32"), n: T.int32)", "\n    for i in range(" + count + R"():
        tx = T.launch_thread("threadIdx.x", 64 - i)
        A[tx] = A[tx] * T.Cast("float32", i + 2))");
    EXPECT_TRUE(is_right(source));
    return compiled(source).program.plan.functions[0].steps;
  };
  EXPECT_EQ(steps_for("3").size(), 3);
  EXPECT_TRUE(std::holds_alternative<runtime::ForStep>(steps_for("T.min(n, 9)").back()));
}

TEST(Lowering, AChainOfIntegerLetsIsNotInlinedWithoutEnd) {
  for (const std::string kind : {"range(4)", "T.vectorized(4)", "T.thread_binding(4, thread=\"vthread\")"}) {
    std::string body =
        "\n    tx = T.launch_thread(\"threadIdx.x\", 16)\n    for c in " + kind + ":\n        v = tx + c";
    for (int round = 0; round < 16; ++round) body += "\n        v = (v * v + v + 3) % 61";
    EXPECT_TRUE(is_right(function_of(body + "\n        B[tx * 4 + c] = A[v]"))) << kind;
  }
}

TEST(Lowering, RangesOfDeepIndicesDoNotTakeExponentialTime) {
  std::string index = "tx";
  for (int level = 0; level < 30; ++level) index.insert(0, "T.shift_right(tx, ").append(" % 3)");
  for (int level = 0; level < 120; ++level)
    index.insert(0, R"(T.Cast("int32", T.Cast("int64", )").append(") + tx % 2)");
  EXPECT_TRUE(is_right(function_of("\n    tx = T.launch_thread(\"threadIdx.x\", 64)\n    B[tx] = A[" + index + "]")));
}

}  // namespace
}  // namespace tir2cl::testing
