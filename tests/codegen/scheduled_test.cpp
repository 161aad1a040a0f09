#include "tests/codegen/compiling.h"

namespace tir2cl::testing {
namespace {

using ::testing::HasSubstr;

TEST(Scheduled, BuffersShrinkToWhatIsUsed) {
  const std::string text = opencl(sample("matmul"));
  EXPECT_THAT(text, HasSubstr("__local float A_shared[64]"));
  EXPECT_THAT(text, HasSubstr("float C_local[4]"));
}

const std::string kRows = R"(A: T.Buffer((3, 50), "float32"), B: T.Buffer((3,), "float32"))";

TEST(Scheduled, AReductionOverThreadsCountsItsInitialValueOnce) {
  const auto source = function_of(kRows, R"(
    for row in T.thread_binding(3, thread="blockIdx.x"):
        for step in range(4):
            for item in T.thread_binding(16, thread="threadIdx.x"):
                with T.block("sum"):
                    i = T.axis.spatial(3, row)
                    k = T.axis.reduce(50, step * 16 + item)
                    T.where(step * 16 + item < 50)
                    with T.init():
                        B[i] = T.float32(7)
                    B[i] = B[i] + A[i, k])");
  EXPECT_THAT(opencl(source), HasSubstr("barrier"));
  EXPECT_TRUE(is_right(source));
}

/// `B[row]` sums row `row` of `A` over the loops `k` and `t`. `update` is the block's statement.
driver::Source row_sums(const std::string& tag, const std::string& update) {
  return function_of(kRows, R"(
    for row in T.thread_binding(3, thread="blockIdx.x"):
        for t in T.thread_binding(5, thread=")" +
                                tag + R"("):
            for k in range(10):
                with T.block("sum"):
                    i = T.axis.spatial(3, row)
                    j = T.axis.reduce(50, t * 10 + k)
                    with T.init():
                        B[i] = T.float32(0)
                    )" + update);
}

TEST(Scheduled, AReductionThatWorkItemsCannotShareIsRefused) {
  EXPECT_TRUE(gives(row_sums("threadIdx.x", "B[i] = B[i] + A[i, j]"), {1225, 3725, 6225}));
  EXPECT_THAT(messages(row_sums("threadIdx.x", "B[i] = B[i] * T.float32(0.5) + A[i, j]")),
              HasSubstr("6: error: this block reduces across work-items"));
  EXPECT_THAT(messages(row_sums("blockIdx.y", "B[i] = B[i] + A[i, j]")), HasSubstr("work-groups cannot wait"));
  EXPECT_THAT(messages(row_sums("vthread.x", "B[i] = B[i] + A[i, j]")), HasSubstr("over virtual threads"));
}

TEST(Scheduled, EveryWorkItemGetsASumThatIsLocal) {
  EXPECT_TRUE(gives(function_of(R"(
    total = T.alloc_buffer((8,), scope="local")
    for t in T.thread_binding(8, thread="threadIdx.x"):
        for row in range(8):
            with T.block("sum"):
                i, k = T.axis.remap("SR", [row, t])
                with T.init():
                    total[i] = T.float32(0)
                total[i] = total[i] + A[i * 8 + k]
            B[row * 8 + t] = total[row] - A[t])"),
                    {28, 27, 26, 25, 24, 23, 22, 21, 92, 91}));
}

TEST(Scheduled, AReductionMayRunOverFewerWorkItemsThanTheGroupHas) {
  EXPECT_TRUE(gives(function_of(R"(
    peak = T.alloc_buffer((1,), scope="shared")
    for g in T.thread_binding(1, thread="blockIdx.x"):
        for t in T.thread_binding(21, thread="threadIdx.x"):
            for step in range(3):
                with T.block("peak"):
                    k = T.axis.reduce(63, step * 21 + t)
                    with T.init():
                        peak[0] = T.float32(-1)
                    peak[0] = T.max(peak[0], A[k])
        for t in T.thread_binding(64, thread="threadIdx.x"):
            B[t] = peak[0] - A[t])"),
                    {62, 61, 60}));
}

TEST(Scheduled, WorkItemsMoveInStep) {
  EXPECT_TRUE(gives(function_of(R"(
    ring = T.alloc_buffer((64,), scope="shared")
    for t in T.thread_binding(64, thread="threadIdx.x"):
        ring[t] = A[t]
        for turn in range(3):
            ring[t] = ring[(t + 63) % 64]
        B[t] = ring[t])"),
                    {61, 62, 63, 0, 1}));
}

TEST(Scheduled, EachWorkItemAndVirtualThreadHasItsOwnLocalMemory) {
  EXPECT_TRUE(gives(function_of(R"(
    own = T.alloc_buffer((1,), scope="local")
    for v in T.thread_binding(4, thread="vthread.x"):
        for t in T.thread_binding(16, thread="threadIdx.x"):
            own[0] = A[t * 4 + v]
        for t in T.thread_binding(16, thread="threadIdx.x"):
            B[v * 16 + t] = own[0])"),
                    {0, 4, 8, 12}));
}

TEST(Scheduled, OneThreadLoopSeesTheGlobalStoresOfTheLast) {
  EXPECT_TRUE(gives(function_of(R"(
    half = T.alloc_buffer((64,))
    for g in T.thread_binding(2, thread="blockIdx.x"):
        for t in T.thread_binding(32, thread="threadIdx.x"):
            B[g * 32 + t] = A[g * 32 + t]
        for round in range(3):
            for t in T.thread_binding(32, thread="threadIdx.x"):
                half[g * 32 + t] = B[g * 32 + 31 - t]
            for t in T.thread_binding(16, thread="threadIdx.x"):
                for i in range(2):
                    B[g * 32 + t * 2 + i] = half[g * 32 + t * 2 + i] + T.float32(1))"),
                    {34, 33, 32}));
}

TEST(Scheduled, AFetchMayBeLongerThanTheLoopAroundIt) {
  EXPECT_TRUE(gives(function_of(R"(
    tile = T.alloc_buffer((64,), scope="shared")
    for t in T.thread_binding(4, thread="threadIdx.x"):
        for f in T.thread_binding(10, thread="threadIdx.x"):
            tile[f] = A[f]
        for i in range(16):
            B[t * 16 + i] = tile[9 - i % 10])"),
                    {9, 8, 7}));
}

/// Sums windows of three. `skips` says which elements of the tile an iteration does not fetch.
driver::Source windows(const std::string& skips) {
  return function_of(R"(A: T.Buffer((66,), "float32"), B: T.Buffer((64,), "float32"))", R"(
    tile = T.alloc_buffer((66,), scope="shared")
    for t in T.thread_binding(8, thread="threadIdx.x"):
        for step in range(8):
            for part in range(2):
                for f in T.thread_binding(8, thread="threadIdx.x"):
                    if part * 8 + f < 10 and not ()" + skips + R"():
                        tile[step * 8 + part * 8 + f] = A[step * 8 + part * 8 + f]
            i = step * 8 + t
            B[i] = tile[i] + tile[i + 1] + tile[i + 2])");
}

TEST(Scheduled, OverlappingTilesShrinkOnlyIfEachIsFetchedWhole) {
  const std::vector<double> sums{3, 6, 9, 12, 15, 18, 21, 24, 27, 30};
  EXPECT_THAT(opencl(windows("step < 0")), HasSubstr("__local float tile[10]"));
  EXPECT_TRUE(gives(windows("step < 0"), sums));
  EXPECT_THAT(opencl(windows("step > 0 and part * 8 + f < 2")), HasSubstr("__local float tile[66]"));
  EXPECT_TRUE(gives(windows("step > 0 and part * 8 + f < 2"), sums));
}

TEST(Scheduled, ATileThatIsVisitedAgainKeepsItsValues) {
  EXPECT_TRUE(gives(function_of(R"(
    sums = T.alloc_buffer((8, 8), scope="local")
    for t in T.thread_binding(8, thread="threadIdx.x"):
        for k, j in T.grid(3, 8):
            if k == 0:
                sums[t, j] = T.float32(0)
            sums[t, j] = sums[t, j] + A[t * 8 + j]
            B[t * 8 + j] = sums[t, j])"),
                    {0, 3, 6, 9}));
}

TEST(Scheduled, AReadBeforeTheStartOfAMemoryStillGivesZero) {
  EXPECT_TRUE(gives(function_of(R"(
    running = T.alloc_buffer((4, 16), scope="local")
    for t in T.thread_binding(1, thread="threadIdx.x"):
        for i in range(64):
            running[0, i] = running[0, i - 1] + A[i]
            B[i] = running[0, i])"),
                    {0, 1, 3, 6, 10}));
}

TEST(Scheduled, AWindowKeepsWhatEarlierIterationsWrote) {
  EXPECT_TRUE(is_right(function_of(R"(
    held = T.alloc_buffer((4, 16), scope="local")
    for item in T.thread_binding(4, thread="threadIdx.x"):
        for i in range(16):
            held[item, i] = A[item * 16 + i]
            B[item * 16 + i] = held[item, i] + T.if_then_else(i > 0, held[item, i - 1], T.float32(0)))")));
}

TEST(Scheduled, ASymbolicTensorShrinksThoughOnlyOneSideNamesAUnitLoop) {
  EXPECT_TRUE(is_right(function_of("a: T.handle, b: T.handle", R"(
    n = T.int32()
    A = T.match_buffer(a, (n, 8))
    B = T.match_buffer(b, (n, 8))
    held = T.alloc_buffer((n, 8), scope="local")
    for row in T.thread_binding(n, thread="blockIdx.x"):
        for one in T.thread_binding(1, thread="vthread.x"):
            for item in T.thread_binding(8, thread="threadIdx.x"):
                held[row + one, item] = A[row, item]
                B[row, item] = held[row, item])")));
}

TEST(Scheduled, BuffersShrinkAlsoBesideAnExplicitBarrier) {
  const auto source = function_of(R"(
    held = T.alloc_buffer((64, 4096), scope="local")
    for item in T.thread_binding(64, thread="threadIdx.x"):
        held[item, 7] = A[item]
        T.tvm_storage_sync("shared")
        B[item] = held[item, 7])");
  EXPECT_THAT(opencl(source), HasSubstr("float held;"));
}

TEST(Scheduled, LocalMemoryDoesNotOutliveItsKernel) {
  EXPECT_THAT(messages(function_of(R"(
    held = T.alloc_buffer((64,), scope="local")
    for item in T.thread_binding(64, thread="threadIdx.x"):
        held[item] = A[item]
    for item in T.thread_binding(64, thread="threadIdx.x"):
        B[item] = held[63 - item])")),
              HasSubstr("7: error: an earlier kernel wrote `held`"));
}

}  // namespace
}  // namespace tir2cl::testing
