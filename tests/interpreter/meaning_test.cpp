#include <cmath>

#include "support/half.h"
#include "tests/interpreter/program.h"

namespace tir2cl::testing {
namespace {

using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::IsEmpty;

/// `expression` for each of four values of `a` and `b`.
std::vector<double> each(const std::string& dtype, const std::string& expression, const std::vector<double>& a,
                         const std::vector<double>& b = {0}) {
  const std::string buffer = ": T.Buffer((4,), \"" + dtype + "\")";
  const Interpreted run("A" + buffer + ", B" + buffer + ", C" + buffer, R"(
    tx = T.launch_thread("threadIdx.x", 4)
    a = A[tx]
    b = B[tx]
    C[tx] = )" + expression,
                        {a, b});
  EXPECT_THAT(run.findings(), IsEmpty());
  return run.output();
}

TEST(Meaning, DivisionFloorsOrTruncates) {
  for (const std::string dtype : {"int8", "int32", "int64"}) {
    EXPECT_THAT(each(dtype, "a // b", {7, -7, 7, -7}, {2, 2, -2, -2}), ElementsAre(3, -4, -4, 3));
    EXPECT_THAT(each(dtype, "a % b", {7, -7, 7, -7}, {2, 2, -2, -2}), ElementsAre(1, 1, -1, -1));
    EXPECT_THAT(each(dtype, "T.Div(a, b)", {7, -7, 7, -7}, {2, 2, -2, -2}), ElementsAre(3, -3, -3, 3));
    EXPECT_THAT(each(dtype, "T.truncmod(a, b)", {7, -7, 7, -7}, {2, 2, -2, -2}), ElementsAre(1, -1, 1, -1));
    EXPECT_THAT(each(dtype, "a // 4", {7, -7, -8, -1}), ElementsAre(1, -2, -2, -1));
    EXPECT_THAT(each(dtype, "a % 4", {7, -7, -8, -1}), ElementsAre(3, 1, 0, 3));
  }
}

TEST(Meaning, IntegersWrapAtTheirOwnWidth) {
  EXPECT_THAT(each("int8", "T.max(a + b, T.int8(0))", {100, 127, -128, 1}, {100, 1, -1, 1}), ElementsAre(0, 0, 127, 2));
  EXPECT_THAT(each("uint16", "(a - b) // T.uint16(2)", {0, 1, 5, 65535}, {1}), ElementsAre(32767, 0, 2, 32767));
  EXPECT_THAT(each("int32", "a // b", {-2147483648.0}, {-1, 1, 2, -2}),
              ElementsAre(-2147483648.0, -2147483648.0, -1073741824, 1073741824));
  EXPECT_THAT(each("int8", "T.shift_right(a, b)", {-128}, {1, 7, 8, 9}), ElementsAre(-64, -1, -128, -64));
}

TEST(Meaning, HalfRoundsAfterEveryOperation) {
  EXPECT_THAT(each("float16", "a + b - b", {0.25, 1, 3, 65504}, {2048}), ElementsAre(0, 0, 4, HUGE_VAL));
}

TEST(Meaning, EveryHalfProductRoundsToNearestEven) {
  const Interpreted run(R"(C: T.Buffer((31744,), "float16"))", R"(
    bx = T.launch_thread("blockIdx.x", 31744)
    C[bx] = T.reinterpret("float16", T.Cast("uint16", bx)) * T.float16(1.5))");
  const std::vector<double> output = run.output();
  for (size_t bits = 0; bits < output.size(); ++bits)
    ASSERT_EQ(output[bits], round_to_half(from_half_bits(bits) * 1.5)) << bits;
}

TEST(Meaning, NanLosesAMaximum) {
  EXPECT_THAT(each("float32", "T.max(a, b)", {NAN, 1, 5, 2}, {3, NAN, 4, 6}), ElementsAre(3, 1, 5, 6));
}

TEST(Meaning, GuardsEvaluateOnlyWhatTheyNeed) {
  EXPECT_THAT(each("int32", "T.if_then_else(b != 0 and a // b > 1, A[a], -1)", {3, 900, 2, 900}, {1, 0, 2, 0}),
              ElementsAre(900, -1, -1, -1));
}

TEST(Meaning, AliasesOfOtherWidthsSeeTheSameBytes) {
  const Interpreted run(R"(A: T.Buffer((4,), "uint8"), C: T.Buffer((2,), "uint32"))", R"(
    tx = T.launch_thread("threadIdx.x", 1)
    words = T.Buffer((1,), "uint32", data=A.data)
    halves = T.Buffer((4,), "uint16", data=C.data)
    C[0] = words[0]
    halves[2] = halves[1]
    halves[3] = halves[0])",
                        {{1, 2, 3, 4}});
  EXPECT_THAT(run.output(), ElementsAre(0x04030201, 0x02010403));
}

TEST(Meaning, GroupsAndVirtualThreadsAdvanceTogether) {
  const Interpreted run(R"(C: T.Buffer((8,), "int32"))", R"(
    bx = T.launch_thread("blockIdx.x", 2)
    tile = T.decl_buffer((4,), "int32", scope="shared")
    v = T.launch_thread("vthread", 2)
    tx = T.launch_thread("threadIdx.x", 2)
    own = T.decl_buffer((1,), "int32", scope="local")
    own[0] = v * 2 + tx
    tile[own[0]] = bx * 10 + own[0]
    tile[own[0]] = tile[3 - own[0]]
    C[bx * 4 + own[0]] = tile[own[0]])");
  EXPECT_THAT(run.findings(), IsEmpty());
  EXPECT_THAT(run.output(), ElementsAre(3, 2, 1, 0, 13, 12, 11, 10));
}

TEST(Meaning, AllReduceGivesItsResultToThoseThatTakeNoPart) {
  const Interpreted run(R"(C: T.Buffer((6,), "int32"))", R"(
    ty = T.launch_thread("threadIdx.y", 3)
    tx = T.launch_thread("threadIdx.x", 2)
    sum = T.decl_buffer((1,), "int32", scope="local")
    with T.attr(T.comm_reducer(lambda x, y: x + y, [0]), "reduce_scope", T.reinterpret("handle", T.uint64(0))):
        T.tvm_thread_allreduce(T.uint32(1), ty * 10 + tx, ty != 1, sum[0], ty)
    C[ty * 2 + tx] = sum[0])");
  EXPECT_THAT(run.output(), ElementsAre(20, 22, 20, 22, 20, 22));
}

TEST(Meaning, EachWorkItemJumpsByItself) {
  const Interpreted run(R"(C: T.Buffer((4,), "int32"))", R"(
    tx = T.launch_thread("threadIdx.x", 4)
    C[tx] = 0
    for i in range(2):
        while C[tx] < 100:
            C[tx] = C[tx] + 1
            if C[tx] % 2 == 1:
                continue
            if C[tx] > tx * 2:
                break
        if tx == 3:
            T.thread_return()
        C[tx] = C[tx] + 10)");
  EXPECT_THAT(run.output(), ElementsAre(24, 26, 28, 8));
}

TEST(Meaning, AtomicsCountEveryWorkItem) {
  const Interpreted run(R"(H: T.Buffer((2,), "int32"))", R"(
    bx = T.launch_thread("blockIdx.x", 999)
    T.call_extern("int32", "atomic_add", T.address_of(H[bx % 2]), 1))",
                        {{5}});
  EXPECT_THAT(run.findings(), IsEmpty());
  EXPECT_THAT(run.output(), ElementsAre(505, 504));
}

TEST(Meaning, HostLoopsLaunchInOrder) {
  const Interpreted run(R"(C: T.Buffer((4,), "int32"))", R"(
    for step in range(3):
        tx = T.launch_thread("threadIdx.x", step + 2)
        C[tx] = C[tx] * 2 + step)",
                        {{1}});
  EXPECT_THAT(run.output(), ElementsAre(12, 12, 8, 4));
}

TEST(Meaning, AMemoryWithAWholeTensorsShapeCostsOnlyWhatIsUsed) {
  const Interpreted run(R"(C: T.Buffer((600,), "int32"))", R"(
    own = T.alloc_buffer((600, 1000000), "int32", scope="local")
    common = T.alloc_buffer((600, 1000000), "int32", scope="shared")
    for bx in T.thread_binding(600, thread="blockIdx.x"):
        for tx in T.thread_binding(64, thread="threadIdx.x"):
            for k in range(20):
                own[bx, k * 999] = tx + k
            common[bx, tx * 999] = own[bx, 19 * 999]
            C[bx] = common[bx, 63 * 999])");
  EXPECT_THAT(run.findings(), IsEmpty());
  EXPECT_THAT(run.output(), Each(82));
}

TEST(Meaning, OtherRoundingLeavesExactResultsAlone) {
  const auto run = [](uint64_t seed) {
    return Interpreted(R"(A: T.Buffer((64,), "float32"), C: T.Buffer((64,), "float32"))", R"(
    tx = T.launch_thread("threadIdx.x", 64)
    C[tx] = T.Cast("float32", tx) / A[tx])",
                       {{4, 67}}, {.rounding_seed = seed})
        .output();
  };
  const std::vector<double> plain = run(0);
  const std::vector<double> moved = run(1);
  EXPECT_NE(plain, moved);
  for (size_t i = 0; i < plain.size(); ++i) EXPECT_NEAR(plain[i], moved[i], i % 2 == 0 ? 0 : plain[i] * 0x1p-21);
}

}  // namespace
}  // namespace tir2cl::testing
