#include "tests/codegen/compiling.h"

namespace tir2cl::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

TEST(Bounds, AReadPastTheEndWarnsAndGivesZero) {
  const auto source = function_of(R"(
    tx = T.launch_thread("threadIdx.x", 64)
    B[tx] = A[tx + 3] + A[tx])");
  EXPECT_EQ(messages(source), "4: `A` is read at index 66, but has only 64\n");
  EXPECT_TRUE(is_right(source));
}

TEST(Bounds, TheWarningNamesALanePastTheLargestInteger) {
  EXPECT_EQ(messages(function_of("A: T.Buffer((6,)), B: T.Buffer((6,))", R"(
    tx = T.launch_thread("threadIdx.x", 2)
    for i in T.vectorized(3):
        B[tx * 9223372036854775806 + i] = A[i])")),
            "5: `B` is written at index 9223372036854775808, but has only 6\n");
}

// Listing the points of this read must not overflow, which the preset `asan` would report.
TEST(Bounds, ATileMayBeReadAtTheLargestInteger) {
  EXPECT_THAT(opencl(function_of(R"(
    t = T.launch_thread("threadIdx.x", 5)
    tile = T.decl_buffer((T.max(32, t),), scope="shared")
    for k in range(4):
        if k % 2 == 0:
            for again in range(t + 1):
                B[k * 16 + t] = tile[k % 2 * 16 + T.max(9223372036854775807, t) - t])")),
              HasSubstr("__kernel void main_kernel("));
}

TEST(Bounds, OnlyTheLanesOutsideGiveZero) {
  EXPECT_TRUE(is_right(function_of(R"(
    tx = T.launch_thread("threadIdx.x", 16)
    B[tx * 4:tx * 4 + 4] = A[tx * 4 - 2:tx * 4 + 2] + A[tx * 4 + 1:tx * 4 + 5])")));
}

TEST(Bounds, AGuardInTheFormOfTvmsSimplifierNeedsNoOther) {
  const auto source = function_of(R"(
    bx = T.launch_thread("blockIdx.x", 3)
    tx = T.launch_thread("threadIdx.x", 24)
    if bx * 3 + tx // 8 < 8:
        B[bx * 24 + tx] = A[bx * 24 + tx])");
  EXPECT_EQ(messages(source), "");
  EXPECT_EQ(occurrences(opencl(source), "<"), 1);
}

/// Copies `A[place]` for each row `i` of tiles of 16 that cover `n`, each column `j` below `n`, and each `b` below 3.
driver::Source symbolic_read(const std::string& place) {
  return function_of("a: T.handle, out: T.handle", R"(
    n = T.int64()
    A = T.match_buffer(a, (3, n, n), "float32")
    B = T.match_buffer(out, (3, (n + 15) // 16 * 16, n), "float32")
    tile = T.launch_thread("blockIdx.x", (n + 15) // 16)
    b = T.launch_thread("blockIdx.y", 3)
    quarter = T.launch_thread("blockIdx.z", n * 4)
    t = T.launch_thread("threadIdx.x", 16)
    i = tile * 16 + t
    j = quarter // 4
    if quarter % 4 == 0:
        B[b, i, j] = A[)" + place + "]");
}

TEST(Bounds, ClampedIndicesIntoSymbolicShapesNeedNoGuardAndOnly32Bits) {
  for (const char* inside : {"b, T.min(i, n - 1), j", "2, j, T.max(n - 1 - i, 0)", "b, n - 1, 0"}) {
    const std::string text = opencl(symbolic_read(inside));
    EXPECT_THAT(text, ::testing::Not(HasSubstr(" ? "))) << inside;
    EXPECT_THAT(text, ::testing::Not(HasSubstr("(long)"))) << inside;
    EXPECT_TRUE(is_right(symbolic_read(inside))) << inside;
  }
  for (const char* straying : {"b, i, j", "b, T.min(i, n), j", "b + 1, T.min(i, n - 1), j", "b, j, j + 1",
                               "b, T.min(i, n - 2), j", "b, T.max(i, n - 1), j", "b, (quarter + 1) // 4, j"}) {
    EXPECT_THAT(opencl(symbolic_read(straying)), HasSubstr(" ? ")) << straying;
    EXPECT_TRUE(is_right(symbolic_read(straying))) << straying;
  }
}

TEST(Bounds, SizesAreLimitedOnlyWhereOurHostTestsThem) {
  const auto source = symbolic_read("b, j, j");
  const auto plan_of = [&](const codegen::Options& options) { return to_json(compiled(source, options).program.plan); };
  EXPECT_THAT(plan_of({}), HasSubstr("`n` may be at most 18918"));
  EXPECT_THAT(plan_of({.keep_launches = true}), ::testing::Not(HasSubstr("may be at most")));
}

TEST(Bounds, AnIndexFromMemoryIsGuardedWithoutAWarning) {
  const auto source =
      function_of(R"(I: T.Buffer((8,), "int32"), A: T.Buffer((8,), "float32"), B: T.Buffer((8,), "float32"))", R"(
    tx = T.launch_thread("threadIdx.x", 8)
    B[tx] = A[I[tx] * 100000 - 100000])");
  EXPECT_EQ(messages(source), "");
  EXPECT_TRUE(is_right(source));
}

TEST(Bounds, AStoreThatIsAlwaysOutsideIsAnError) {
  EXPECT_THAT(messages(function_of(R"(
    tx = T.launch_thread("threadIdx.x", 16)
    B[tx + 64] = A[tx])")),
              HasSubstr("4: error: this store is always outside `B`"));
}

TEST(Bounds, OneStrayIterationOfAnUnrolledLoopIsOnlyDropped) {
  const auto source = function_of(R"(
    tx = T.launch_thread("threadIdx.x", 32)
    for i in T.unroll(3):
        B[i * 32 + tx] = A[tx])");
  EXPECT_THAT(messages(source), HasSubstr("5: `B` is written at index 95"));
  EXPECT_THAT(messages(source), Not(HasSubstr("error")));
  EXPECT_EQ(occurrences(opencl(source), "B["), 2);
}

TEST(Bounds, MemoryOfASymbolicSizeEndsWhereItSays) {
  for (const std::string scope : {"local", "shared"}) {
    EXPECT_TRUE(gives(function_of(R"(
    for g in range(4):
        t = T.launch_thread("threadIdx.x", 1)
        r = T.decl_buffer((g + 1,), scope=")" +
                                  scope + R"(")
        for i in range(3):
            if i <= g:
                r[i] = A[i + 7]
        B[g] = r[2])"),
                      {0, 0, 9, 9}));
  }
}

TEST(Bounds, ATileEndsWhereItsWholeMemoryDoes) {
  // The tile moves with `step`, and in the last step would still hold the values of the step before.
  for (const std::string read : {"r[step, i]", "T.Shuffle([r[step, 0:4]], [i])"}) {
    EXPECT_TRUE(gives(function_of(R"(
    t = T.launch_thread("threadIdx.x", 1)
    r = T.decl_buffer((2, 4), scope="local")
    for step in range(3):
        if A[1] > T.float32(0):
            for i in range(4):
                if step < 2:
                    r[step, i] = A[step * 4 + i + 1]
            for i in range(4):
                B[step * 4 + i] = )" +
                                  read),
                      {1, 2, 3, 4, 5, 6, 7, 8, 0, 0, 0, 0}));
  }
}

TEST(Bounds, AnIndexPastItsRowLandsInTheNextRow) {
  // The second shape is too large to be kept whole without a reason.
  for (const std::string rows : {"4", "512"}) {
    EXPECT_TRUE(gives(function_of(R"(
    t = T.launch_thread("threadIdx.x", 1)
    r = T.decl_buffer(()" + rows + R"(, 4), scope="local")
    if A[1] > T.float32(0):
        for i in range(8):
            r[0, i] = A[i + 1]
        for i in range(8):
            B[i] = r[0, i])"),
                      {1, 2, 3, 4, 5, 6, 7, 8}));
  }
}

TEST(Bounds, AMemoryWithRowsOfASymbolicSizeShrinksOnlyIfIndicesKeepToThem) {
  const auto reading = [](const std::string& column) {
    return function_of(R"(A: T.Buffer((3, "n"), "float32"), B: T.Buffer((3, "n"), "float32"))", R"(
    n = T.int32()
    b = T.launch_thread("blockIdx.x", 3 * n)
    r = T.decl_buffer((3, n), scope="local")
    r[b // n, )" + column + R"(] = A[b // n, b % n]
    B[b // n, b % n] = r[b // n, )" + column + "]");
  };
  EXPECT_TRUE(is_right(reading("b % n")));
  EXPECT_THAT(messages(reading("b % n + 1")), ::testing::HasSubstr("its size needs a fixed bound"));
}

TEST(Bounds, ALargeMemoryKeepsItsStartIfAScalarMayMakeItsIndexNegative) {
  const driver::Source source =
      function_of(R"(A: T.Buffer((4,), "float32"), B: T.Buffer((4,), "float32"), row: T.int32)", R"(
    t = T.launch_thread("threadIdx.x", 4)
    r = T.decl_buffer((512, 4), scope="local")
    if row < 512:
        r[row, t] = A[t]
        B[t] = r[row, t])");
  EXPECT_THAT(opencl(source), ::testing::HasSubstr("float r[512]"));
  EXPECT_TRUE(is_right(source));
}

TEST(Bounds, AMemoryShrinksUnderRemaindersByAProductOfSizes) {
  EXPECT_TRUE(
      is_right(function_of(R"(A: T.Buffer(("n",), "float32"), B: T.Buffer((3, "n // 2 + 1", "n + 1"), "float32"))", R"(
    n = T.int32()
    b = T.launch_thread("blockIdx.x", (n // 2 * 3 + 3) * (n + 1))
    r = T.decl_buffer((3, n // 2 + 1, n + 1), scope="shared")
    c = b % ((n // 2 + 1) * (n + 1) * 3) // ((n // 2 + 1) * (n + 1))
    y = b % ((n // 2 + 1) * (n + 1)) // (n + 1)
    r[c, y, b % (n + 1)] = A[y] + T.Cast("float32", b)
    B[c, y, b % (n + 1)] = r[c, y, b % (n + 1)])")));
}

TEST(Bounds, AVirtualThreadDoesNotReadItsNeighboursCopy) {
  EXPECT_TRUE(is_right(function_of(R"(
    tx = T.launch_thread("threadIdx.x", 16)
    vt = T.launch_thread("vthread", 2)
    r = T.decl_buffer((2,), scope="local")
    for i in range(2):
        r[i] = A[vt * 32 + tx * 2 + i]
    for i in range(2):
        B[vt * 32 + tx * 2 + i] = r[i + 1])")));
}

}  // namespace
}  // namespace tir2cl::testing
