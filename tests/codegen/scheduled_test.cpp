#include "tests/codegen/compiling.h"

namespace tir2cl::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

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

TEST(Scheduled, AnAccumulationThatIsNoReductionRunsInOrder) {
  const auto source = function_of(kRows, R"(
    for row in T.thread_binding(3, thread="blockIdx.x"):
        B[row] = T.float32(0)
        for item in T.thread_binding(50, thread="threadIdx.x"):
            B[row] = B[row] * T.float32(0.5) + A[row, item])");
  EXPECT_THAT(opencl(source), Not(HasSubstr("__local")));
  EXPECT_TRUE(is_right(source));
}

TEST(Scheduled, LoopsOfOneTagMayDifferInExtentAndPassLocalMemory) {
  EXPECT_TRUE(is_right(function_of(R"(
    held = T.alloc_buffer((64,), scope="local")
    for group in T.thread_binding(2, thread="blockIdx.x"):
        for item in T.thread_binding(32, thread="threadIdx.x"):
            held[group * 32 + item] = A[group * 32 + item]
        for item in T.thread_binding(16, thread="threadIdx.x"):
            for i in range(2):
                B[group * 32 + item * 2 + i] = held[group * 32 + 31 - item * 2 - i])")));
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
  EXPECT_THAT(opencl(source), HasSubstr("float held[1];"));
}

TEST(Scheduled, LocalMemoryOutlivesAKernelIfTheNextReadsIt) {
  EXPECT_TRUE(is_right(function_of(R"(
    held = T.alloc_buffer((64,), scope="local")
    for item in T.thread_binding(64, thread="threadIdx.x"):
        held[item] = A[item]
    for item in T.thread_binding(64, thread="threadIdx.x"):
        B[item] = held[63 - item])")));
}

}  // namespace
}  // namespace tir2cl::testing
