#include "tests/codegen/compiling.h"

namespace tir2cl::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

TEST(Barriers, AreNotInsertedWhereEachWorkItemKeepsToItsOwn) {
  const auto source = function_of(R"(
    tx = T.launch_thread("threadIdx.x", 16)
    s = T.decl_buffer((64,), scope="shared")
    for i in range(4):
        s[i * 16 + tx] = A[i * 16 + tx]
    for i in range(4):
        B[i * 16 + tx] = s[(3 - i) * 16 + tx])");
  EXPECT_THAT(opencl(source), Not(HasSubstr("barrier")));
  EXPECT_TRUE(is_right(source));
}

TEST(Barriers, StandBeforeAndAfterAFetchInALoop) { EXPECT_EQ(occurrences(opencl(sample("matmul")), "barrier("), 2); }

TEST(Barriers, StayOutOfAFetchWhoseStoresNeverMeet) {
  const auto fetching = [](const std::string& index) {
    return function_of(R"(
    t = T.launch_thread("threadIdx.x", 3)
    s = T.decl_buffer((128,), scope="shared")
    for k in range(22):
        i = k * 3 + t
        if i < 64:
            s[)" + index +
                       R"(] = A[i]
    for k in range(22):
        i = k * 3 + t
        if i < 64:
            B[63 - i] = s[)" +
                       index + "] + s[0]");
  };
  const auto barriers_in_fetch = [&](const std::string& index) {
    const std::string text = opencl(fetching(index));
    return occurrences(text.substr(0, text.find("= A[")), "barrier(");
  };
  for (const char* apart : {"i // 8 * 16 + i % 8", "i % 8 * 16 + i // 8 % 8"}) {
    EXPECT_EQ(barriers_in_fetch(apart), 0) << apart;
    EXPECT_TRUE(is_right(fetching(apart))) << apart;
  }
  EXPECT_EQ(barriers_in_fetch("i // 8 * 4 + i % 8"), 1);
  EXPECT_TRUE(is_right(fetching("i // 8 * 4 + i % 8")));
}

TEST(Barriers, SplitAConditionAndALoopThatDifferBetweenWorkItems) {
  EXPECT_TRUE(is_right(function_of(R"(
    tx = T.launch_thread("threadIdx.x", 64)
    s = T.decl_buffer((64,), scope="shared")
    s[tx] = A[tx]
    if tx < 40:
        s[tx] = s[39 - tx] * T.float32(2)
        s[tx + 1] = s[tx]
    for i in range(tx % 3):
        s[tx] = s[(tx + 1) % 64] + T.float32(1)
    B[tx] = s[63 - tx])")));
}

TEST(Barriers, DoNotComeBetweenAtomics) {
  const auto source = function_of(R"(B: T.Buffer((4,), "int32"))", R"(
    tx = T.launch_thread("threadIdx.x", 4)
    s = T.decl_buffer((4,), "int32", scope="shared")
    i = T.decl_buffer((1,), "int32", scope="local")
    s[tx] = 0
    i[0] = tx
    while i[0] < 9:
        T.call_extern("int32", "atomic_add", T.address_of(s[i[0] % 4]), 1)
        i[0] = i[0] + 1
    B[tx] = s[tx])");
  EXPECT_EQ(occurrences(opencl(source), "barrier("), 2);
  EXPECT_TRUE(is_right(source));
}

TEST(Barriers, AreLeftToTheUserUnderHandThreaded) {
  EXPECT_THAT(opencl(function_of(R"(
    T.attr(0, "hand_threaded", 0)
    tx = T.launch_thread("threadIdx.x", 64)
    s = T.decl_buffer((64,), scope="shared")
    s[tx] = A[tx]
    B[tx] = s[63 - tx])")),
              Not(HasSubstr("barrier")));
}

TEST(Barriers, MayStandUnderAConditionOnlyIfTheWholeGroupAgrees) {
  const auto under = [](const std::string& condition) {
    return messages(function_of(R"(
    bx = T.launch_thread("blockIdx.x", 4)
    tx = T.launch_thread("threadIdx.x", 16)
    if )" + condition + R"(:
        T.tvm_storage_sync("shared")
    B[bx * 16 + tx] = A[tx])"),
                    {.level = 0});
  };
  EXPECT_EQ(under("bx * 16 + tx < 32"), "");
  EXPECT_THAT(under("bx * 16 + tx < 33"), HasSubstr("6: error: only some work-items of a group reach this barrier"));
}

/// A loop of eight trips, over a shared memory with four stages of 16 elements.
driver::Source staged(const std::string& trip) {
  return function_of(R"(A: T.Buffer((160,), "float32"), B: T.Buffer((16,), "float32"))", R"(
    t = T.launch_thread("threadIdx.x", 16)
    s = T.decl_buffer((4, 16), scope="shared")
    total = T.decl_buffer((1,), scope="local")
    total[0] = T.float32(0)
    for stage in T.unroll(4):
        s[stage, t] = A[t]
    T.tvm_storage_sync("shared")
    for k in range(8):
        )" + trip + R"(
    B[t] = total[0])");
}

std::string fetch(const std::string& stage) { return "s[" + stage + ", t] = A[k * 16 + t + 16]\n        "; }
std::string use(const std::string& stage) { return "total[0] += s[" + stage + ", 15 - t]\n        "; }

size_t barriers_in_loop(const driver::Source& source, const codegen::Options& options = {}) {
  const std::string text = opencl(source, options);
  return occurrences(text.substr(text.find("for (int k")), "barrier(");
}

TEST(Barriers, ADoubleBufferGetsOneForEachTrip) {
  for (const std::string& trip :
       {fetch("(k + 1) % 2") + use("k % 2"), use("k % 2") + fetch("1 - k % 2"), fetch("k % 2") + use("k % 2"),
        use("k & 1") + fetch("(k & 1) ^ 1"), fetch("(k + 2) % 3") + use("k % 3"),
        "if k < 7:\n            " + fetch("(k + 1) % 2") + use("k % 2"),
        "if t < 9:\n            " + fetch("(k + 1) % 2") + use("k % 2")}) {
    EXPECT_EQ(barriers_in_loop(staged(trip)), 1) << trip;
    EXPECT_TRUE(is_right(staged(trip))) << trip;
  }
  // A loop that is unrolled twice has one for each half.
  EXPECT_EQ(barriers_in_loop(staged(fetch("1") + use("0") + fetch("0") + use("1"))), 2);
}

TEST(Barriers, StagesThatOnlyLookLikeADoubleBufferAreStillOrdered) {
  for (const std::string& trip : {fetch("k % 2") + use("k % 2") + use("(k + 1) % 2"), fetch("k * 2 % 4") + use("k % 2"),
                                  fetch("k % 3") + use("k % 2"), fetch("k // 2 % 2") + use("k // 2 % 2"),
                                  fetch("(k + t) % 2") + use("(k + t) % 2"),
                                  "if k % 4 != 1:\n            " + fetch("k % 2") + "    " + use("k % 2"),
                                  "for j in range(3):\n            " + fetch("j % 2") + "    " + use("j % 2"),
                                  "for j in range(3):\n            " + fetch("k % 2") + "    " + use("k % 2")}) {
    EXPECT_TRUE(is_right(staged(trip))) << trip;
  }
}

TEST(Barriers, CloseALoopThatEndsInABranchUnlessTheTargetIsARealGpu) {
  const auto source = staged(fetch("k % 2") + "if t < 5:\n            " + use("k % 2"));
  EXPECT_EQ(barriers_in_loop(source), 2);
  EXPECT_EQ(barriers_in_loop(source, {.target = {.driver = "1.0"}}), 1);
  EXPECT_TRUE(is_right(source));
}

}  // namespace
}  // namespace tir2cl::testing
