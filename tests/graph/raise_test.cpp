#include "graph/raise/raise.h"

#include <gmock/gmock.h>

#include <filesystem>
#include <set>

#include "frontend/frontend.h"
#include "graph/plain.h"
#include "ir/print/printer.h"
#include "support/file.h"
#include "tests/graph/graphs.h"

namespace tir2cl::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

constexpr const char* kProduct = "A: T.Buffer((8, 16)), B: T.Buffer((16, 12)), C: T.Buffer((8, 12))";
constexpr const char* kProductStage = R"(
stage C(m: 8, n: 12):
  total = sum(k: 16) of A[m, k] * B[k, n]
  C[m, n] = total
)";

TEST(Raise, ScrambledDivisionsAndGuardsBecomeAxes) {
  EXPECT_EQ(raised("A: T.Buffer((14, 15)), B: T.Buffer((210,))", R"(
    b = T.launch_thread("blockIdx.x", 4)
    t = T.launch_thread("threadIdx.x", 64)
    if b * 32 + t // 2 < 105:
        B[b * 64 + t] = A[(b * 8 + t) % 14, (b * 32 + t // 2) // 7])"),
            R"(
stage B(m: 15, n: 14):
  B[m * 14 + n] = A[n, m]
)");
}

TEST(Raise, AProductIsTheSameStageHoweverItIsScheduled) {
  EXPECT_EQ(raised(kProduct, R"(
    i = T.launch_thread("blockIdx.x", 8)
    j = T.launch_thread("threadIdx.x", 12)
    C[i, j] = T.float32(0)
    for k0, k1 in T.grid(4, 4):
        C[i, j] = C[i, j] + A[i, k1 * 4 + k0] * B[k1 * 4 + k0, j])"),
            kProductStage);
  EXPECT_EQ(raised(kProduct, R"(
    b = T.launch_thread("blockIdx.x", 2)
    tile = T.alloc_buffer((4, 9), scope="shared")
    t = T.launch_thread("threadIdx.x", 3)
    total = T.alloc_buffer((16,), scope="local")
    for i in range(4):
        total[i * 4:i * 4 + 4] = T.Broadcast(T.float32(0), 4)
    for k0 in range(2):
        for trip in range(11):
            if trip * 3 + t < 32:
                tile[(trip * 3 + t) // 8, (trip * 3 + t) % 8] = A[b * 4 + (trip * 3 + t) // 8, k0 * 8 + (trip * 3 + t) % 8]
        for k1, i in T.grid(8, 4):
            total[i * 4:i * 4 + 4] = total[i * 4:i * 4 + 4] + tile[i, k1] * B[k0 * 8 + k1, t * 4:t * 4 + 4]
    for i, j in T.grid(4, 4):
        C[b * 4 + i, t * 4 + j] = total[i * 4 + j])"),
            kProductStage);
  EXPECT_EQ(raised(kProduct, R"(
    for p in T.thread_binding(96, thread="blockIdx.x"):
        for k0 in range(3):
            for t in T.thread_binding(6, thread="threadIdx.x"):
                with T.block("C"):
                    T.where(k0 * 6 + t < 16)
                    i = T.axis.spatial(8, p // 12)
                    j = T.axis.spatial(12, p % 12)
                    k = T.axis.reduce(16, k0 * 6 + t)
                    with T.init():
                        C[i, j] = T.float32(0)
                    C[i, j] = C[i, j] + A[i, k] * B[k, j])"),
            kProductStage);
  EXPECT_EQ(raised(kProduct, R"(
    for k, i, j in T.grid(16, 8, 12):
        with T.block("C"):
            vi, vj, vk = T.axis.remap("SSR", [i, j, k])
            with T.init():
                C[vi, vj] = T.float32(0)
            C[vi, vj] = C[vi, vj] + A[vi, vk] * B[vk, vj])"),
            kProductStage);
}

constexpr const char* kWindow = "A: T.Buffer((16,)), W: T.Buffer((3,)), B: T.Buffer((16,))";

/// Two outputs of a padded convolution, unrolled and simplified as TVM would. `last` is the last term's weight.
std::string unrolled_window(const std::string& last) {
  return R"(
    b = T.launch_thread("blockIdx.x", 8)
    s = T.alloc_buffer((2,), scope="local")
    s[0] = T.float32(0)
    s[1] = T.float32(0)
    s[0] = s[0] + T.if_then_else(1 <= b, A[b * 2 - 1], T.float32(0)) * W[0]
    s[1] = s[1] + A[b * 2] * W[0]
    s[0] = s[0] + A[b * 2] * W[1]
    s[1] = s[1] + A[b * 2 + 1] * W[1]
    s[0] = s[0] + A[b * 2 + 1] * W[2]
    s[1] = s[1] + T.if_then_else(b < 7, A[b * 2 + 2], T.float32(0)) * )" +
         last + R"(
    B[b * 2] = s[0]
    B[b * 2 + 1] = s[1])";
}

TEST(Raise, UnrolledTermsAndStoresRollUpWithTheirPadding) {
  EXPECT_EQ(raised(kWindow, unrolled_window("W[2]")), R"(
stage B(i: 16):
  total = sum(ri: 3) of T.if_then_else(i + ri >= 1 and i + ri < 17, A[i + ri - 1], T.float32(0.0)) * W[ri]
  B[i] = total
)");
}

TEST(Raise, AnOddCopyOrARareBranchIsNotLost) {
  for (const char* last : {"W[1]", "(W[2] + T.float32(1))", "T.if_then_else(b == 5, W[0], W[2])"})
    EXPECT_THAT(raised(kWindow, unrolled_window(last)), Not(HasSubstr("opaque"))) << last;
  EXPECT_THAT(raised("A: T.Buffer((64, 64)), B: T.Buffer((64,))", R"(
    i = T.launch_thread("threadIdx.x", 64)
    B[i] = T.float32(0)
    for k in range(64):
        if i != 41 or k != 17:
            B[i] = B[i] + A[i, k])"),
              HasSubstr(" where "));
}

TEST(Raise, CopiesThatDifferInsideDivisionsRollUp) {
  EXPECT_EQ(raised("A: T.Buffer((3,)), B: T.Buffer((24,))", R"(
    t = T.launch_thread("threadIdx.x", 8)
    B[t] = A[t % 3]
    B[t + 8] = A[(t + 2) % 3]
    B[t + 16] = A[(t + 1) % 3])"),
            R"(
stage B(m: 8, n: 3):
  B[m * 3 + n] = A[n]
)");
}

TEST(Raise, PaddedSymbolicSizesBecomeExtents) {
  EXPECT_EQ(raised("size: T.int32, A: T.Buffer((3, size, size)), B: T.Buffer((3, size))", R"(
    p = T.launch_thread("blockIdx.x", (size + 7) // 8 * 3)
    t = T.launch_thread("threadIdx.x", 8)
    row: T.int32 = p % ((size + 7) // 8) * 8 + t
    s = T.alloc_buffer((1,), scope="local")
    s[0] = T.float32(0)
    for k0, k1 in T.grid((size + 3) // 4, 4):
        s[0] = s[0] + T.if_then_else(row < size and k0 * 4 + k1 < size, A[p // ((size + 7) // 8), row, k0 * 4 + k1], T.float32(0))
    if row < size:
        B[p // ((size + 7) // 8), row] = s[0])"),
            R"(
stage B(i: size * 3):
  total = sum(k: size) of A_flat[i * size + k]
  B_flat[i] = total
)");
}

TEST(Raise, TwoSumsOverOneRowAreOneReduction) {
  EXPECT_EQ(raised("A: T.Buffer((4, 9)), V: T.Buffer((4,))", R"(
    i = T.launch_thread("threadIdx.x", 4)
    s = T.alloc_buffer((2,), scope="local")
    s[0] = T.float32(0)
    s[1] = T.float32(0)
    for k in range(9):
        s[0] = s[0] + A[i, k]
        s[1] = s[1] + A[i, k] * A[i, k]
    V[i] = s[0] * s[0] - s[1])"),
            R"(
stage V(i: 4):
  total, total_1 = reduce(k: 9) of A[i, k], A[i, k] * A[i, k]
    by (a, a_1), (b, b_1) -> (a + b, a_1 + b_1)
    from (T.float32(0.0), T.float32(0.0))
  V[i] = total * total - total_1
)");
}

std::string argmax(const std::string& keeps_position) {
  return R"(
    i = T.launch_thread("threadIdx.x", 4)
    at = T.alloc_buffer((1,), "int32", scope="local")
    best = T.alloc_buffer((1,), scope="local")
    at[0] = -1
    best[0] = T.min_value("float32")
    for k in range(9):
        at[0] = T.Select()" +
         keeps_position + R"(, at[0], k)
        best[0] = T.Select(best[0] > A[i, k], best[0], A[i, k])
    P[i] = at[0])";
}

TEST(Raise, AnArgmaxIsAReductionOnlyIfTheOrderCannotMatter) {
  const std::string signature = "A: T.Buffer((4, 9)), P: T.Buffer((4,), 'int32')";
  EXPECT_THAT(raised(signature, argmax("best[0] > A[i, k] or best[0] == A[i, k] and at[0] < k")),
              HasSubstr("reduce(k: 9) of k, A[i, k]"));
  EXPECT_THAT(raised(signature, argmax("best[0] > A[i, k]")), HasSubstr("opaque: a loop carries"));
}

TEST(Raise, AnArgmaxOverASymbolicAxisIsAReduction) {
  std::string body = argmax("best[0] > A[i, k] or best[0] == A[i, k] and at[0] < k");
  body.replace(body.find("range(9)"), 8, "range(n)");
  EXPECT_THAT(raised("A: T.Buffer((4, 'n')), P: T.Buffer((4,), 'int32')", "\n    n = T.int32()" + body),
              HasSubstr("reduce(k: n) of k, A[i, k]"));
}

TEST(Raise, AnElementMayBeUpdatedInPlace) {
  EXPECT_EQ(raised("A: T.Buffer((32,)), B: T.Buffer((32,))", R"(
    t = T.launch_thread("threadIdx.x", 8)
    for i in range(4):
        if A[i * 8 + t] > T.float32(0):
            B[i * 8 + t] = T.exp(B[i * 8 + t])
        else:
            B[i * 8 + t] = A[i * 8 + t])"),
            R"(
stage B(i: 32):
  B[i] = T.if_then_else(A[i] > T.float32(0.0), T.exp(B[i]), A[i])
)");
}

TEST(Raise, ATestOfAScalarParameterKeepsItsForm) {
  EXPECT_THAT(raised("A: T.Buffer((8,)), B: T.Buffer((8,)), mode: T.int32", R"(
    t = T.launch_thread("threadIdx.x", 8)
    B[t] = T.if_then_else(0 < mode, A[t], A[7 - t]))"),
              HasSubstr("0 < mode"));
}

TEST(Raise, ATestThatMixesAQuotientAndARemainderByASizeIsSimplified) {
  for (const char* test : {"t // n + t % n < 2", "t % (n + 1) < t // (n + 1)", "t // n * n + t // n >= n"}) {
    const std::string body =
        std::string("\n    t = T.launch_thread('threadIdx.x', 8)\n    if n > 0:\n        if ") + test + ": B[t] = A[0]";
    EXPECT_THAT(raised("n: T.int32, A: T.Buffer((n,)), B: T.Buffer((8,))", body), Not(HasSubstr("opaque"))) << test;
  }
}

TEST(Raise, RacesAndCarriedValuesStayOpaque) {
  for (const auto& [statements, reason] : std::vector<std::pair<std::string, std::string>>{
           {"B[0] = A[t]", "store different values"},
           {"B[t // 2] = A[t]", "store different values"},
           {"B[0] = B[0] + A[t]", "store different values"},
           {"B[t] = B[t + 1]", "an element that another writes"},
           {"B[t] = A[t]; B[t + 4] = A[0]", "an element that another writes"},
           {"S[0] = A[t]; B[t] = S[0]", "store different values"},
           {"S[t] = A[t]; B[t] = S[t + 1]", "has not written"},
           {"B[T.Cast('int32', A[t])] = A[t]", "depend on data"},
           {"for k in range(4): B[t] = B[t] * A[k] + A[t]", "a loop carries"},
           {"for k in range(3): B[t * 4 + k + 1] = B[t * 4 + k]", "a loop carries"},
           {"for k in range(4): B[t] = B[t] + A[k]; B[t] = B[t] * A[k]", "order that matters"},
           {"while B[t] < A[t]: B[t] = B[t] + T.float32(1)", "`while`"},
       }) {
    const std::string start = R"(
    t = T.launch_thread("threadIdx.x", 8)
    S = T.alloc_buffer((16,), scope="shared")
    )";
    const graph::Graph graph = graph::raise(parsed("A: T.Buffer((32,)), B: T.Buffer((32,))", start + statements));
    EXPECT_THAT(outline(graph), ::testing::AllOf(HasSubstr("opaque: "), HasSubstr(reason))) << statements;
  }
}

TEST(Raise, TwoCarriedValuesAreNotTakenForOne) {
  EXPECT_THAT(raised("A: T.Buffer((8,)), B: T.Buffer((4,))", R"(
    t = T.launch_thread("threadIdx.x", 4)
    L = T.alloc_buffer((2,), scope="local")
    L[0] = A[t]
    L[1] = A[t + 4]
    for k in range(3):
        for i in range(2):
            L[i] = L[i] * A[k]
            L[i] = L[i] + A[t]
    if L[0] > 0.0:
        if not (L[1] > 0.0):
            B[t] = 1.0)"),
              HasSubstr("opaque"));
}

TEST(Raise, WhatTvmPrintedIsRaised) {
  // A scan, and an argmax whose all-reduce TVM has expanded into a tree.
  const std::set<std::string> opaque{"running_total.split.tir", "argmax.split.tir"};
  for (const auto& entry : std::filesystem::directory_iterator("tests/dumps")) {
    if (entry.path().extension() != ".tir" || opaque.contains(entry.path().filename())) continue;
    SCOPED_TRACE(entry.path());
    ir::Diagnostics diagnostics;
    for (const ir::Function& function : frontend::parse(read_file(entry.path()), diagnostics)) {
      const graph::Graph graph = graph::raise(function);
      EXPECT_THAT(outline(graph), Not(HasSubstr("opaque")));
      EXPECT_TRUE(agrees(graph, function));
    }
    EXPECT_TRUE(diagnostics.empty());
  }
}

TEST(Raise, AnExpandedAllReduceIsOneReduction) {
  std::string tree;
  for (const char* half : {"8", "4", "2", "1"})
    tree += std::string("\n    if t < ") + half + ": S[t] = T.max(S[t], S[t + " + half + "])";
  EXPECT_EQ(raised("A: T.Buffer((3, 13)), B: T.Buffer((3, 13))", R"(
    b = T.launch_thread("blockIdx.x", 3)
    S = T.alloc_buffer((16,), scope="shared")
    t = T.launch_thread("threadIdx.x", 16)
    S[t] = T.if_then_else(t < 13, A[b, t], T.float32("-inf")))" + tree +
                                                                     "\n    if t < 13: B[b, t] = A[b, t] - S[0]"),
            R"(
stage B(m: 3, n: 13):
  highest = max(k: 13) of A[m, k]
  B[m, n] = A[m, n] - highest
)");
}

TEST(Unscheduled, SymbolicSquaresAndUnevenWindowsAreRaised) {
  ir::Diagnostics diagnostics;
  const std::vector<ir::Function> functions = frontend::parse(read_file("tests/graph/unscheduled.tir"), diagnostics);
  ASSERT_EQ(functions.size(), 3);
  for (const ir::Function& function : functions) {
    const graph::Graph graph = graph::raise(function);
    EXPECT_EQ(outline(graph).find("opaque") != std::string::npos, function.name == "scan") << outline(graph);
    EXPECT_TRUE(agrees(graph, function));
  }
}

TEST(Unscheduled, TheMarkSurvivesPrintingButNotRaising) {
  const ir::Function function = parsed("A: T.Buffer((4, 8)), B: T.Buffer((4, 8))", R"(
    for i, j in T.grid(4, 8):
        with T.block("B"):
            B[i, j] = T.if_then_else(j > 0, B[i, j - 1], T.float32(0)) + A[i, j])");
  const std::string text = ir::to_string(function);
  EXPECT_THAT(text, HasSubstr("for j in range(8)"));
  EXPECT_EQ(ir::to_string(parsed(text)), text);
  EXPECT_TRUE(graph::is_unscheduled(parsed(text)));
  const graph::Graph graph = graph::raise(function);
  EXPECT_THAT(outline(graph), HasSubstr("opaque: a loop carries"));
  EXPECT_FALSE(graph::is_unscheduled(graph::plain_function(graph)));
  EXPECT_TRUE(agrees(graph, function));
}

TEST(Raise, AnIndexFarOutsideDoesNotWrapIntoTheTensor) {
  const std::string stage = raised("A: T.Buffer((16, 4)), B: T.Buffer((16,))", R"(
    t = T.launch_thread("threadIdx.x", 16)
    B[t] = A[t, 4294967296] + A[T.Cast("int64", t) * 268435456, 1])");
  EXPECT_EQ(stage.find("opaque"), std::string::npos) << stage;
}

}  // namespace
}  // namespace tir2cl::testing
