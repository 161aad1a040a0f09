#include "tests/codegen/compiling.h"

namespace tir2cl::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

const codegen::Options kFusing{.level = 2, .explain = true};

TEST(Optimize, TheDefaultLevelKeepsKernelsAndGroups) {
  const runtime::Program program = compiled(sample("conv_f16")).program;
  EXPECT_EQ(program.kernels.size(), 2);
  EXPECT_EQ(launches_in(program.plan.functions[0].steps)[1]->local, (std::vector<runtime::SizeExpr>{12, 12}));
}

TEST(Optimize, GroupsOfOneAreRegrouped) {
  const auto source = function_of(R"(
    bx = T.launch_thread("blockIdx.x", 64)
    B[bx] = A[63 - bx])");
  EXPECT_THAT(messages(source, {.explain = true}), HasSubstr("3: work-groups of 1 x 1 x 1 become 64 x 1 x 1"));
  EXPECT_THAT(messages(source, {.level = 0, .explain = true}), Not(HasSubstr("work-groups")));
  EXPECT_TRUE(is_right(source));
}

TEST(Optimize, PaddingIsFusedIntoItsReader) {
  const runtime::Program program = compiled(sample("conv_f16"), kFusing).program;
  EXPECT_EQ(program.kernels.size(), 1);
  EXPECT_TRUE(program.plan.functions[0].temporaries.empty());
}

driver::Source through_temporary(const std::string& index, const std::string& reader) {
  return function_of(R"(
    t = T.decl_buffer((64,))
    with T.launch_thread("threadIdx.x", 64) as tx:
        t[)" + index +
                     R"(] = A[tx * 5 % 64] + T.float32(1)
    with T.launch_thread("threadIdx.x", 64) as tx:
        )" + reader);
}

TEST(Optimize, AFusedReadOutsideItsTemporaryStillGivesZero) {
  const auto source = through_temporary("tx", "B[tx] = t[tx + 9]");
  EXPECT_THAT(messages(source, kFusing), HasSubstr("fused"));
  EXPECT_TRUE(is_right(source));
}

TEST(Optimize, AProducerStaysIfItsSourceChangesOrItsOrderIsIrregular) {
  for (const auto& source :
       {through_temporary("tx", "A[tx] = t[tx]"), through_temporary("tx * 3 % 64", "B[tx] = t[tx]")}) {
    EXPECT_THAT(messages(source, kFusing), Not(HasSubstr("fused")));
    EXPECT_TRUE(is_right(source));
  }
}

TEST(Optimize, OnlyOurOwnImagesFarBorderReplacesAGuard) {
  const auto reading = [](const std::string& texture) {
    return function_of(R"(A: T.Buffer((1, 8, 4), "float32", scope="global.texture"), B: T.Buffer((40,), "float32"))",
                       R"(
    t: T.handle("float32", "global.texture") = T.nd_mem_alloc_with_scope("global.texture", T.int64(2), T.tvm_stack_make_shape(8, 1))
    with T.launch_thread("threadIdx.x", 8) as x:
        T.texture2d_store(t, x, 0, T.texture2d_load(A.data, 7 - x, 0, T.Ramp(0, 1, 4)))
    x = T.launch_thread("threadIdx.x", 10)
    B[x * 4:x * 4 + 4] = T.if_then_else(1 <= x and x < 9, T.texture2d_load()" +
                           texture + R"(, x - 1, 0, T.Ramp(0, 1, 4)), T.Broadcast(T.float32(0), 4)))");
  };
  EXPECT_THAT(opencl(reading("t")), Not(HasSubstr("?")));
  EXPECT_THAT(opencl(reading("A.data")), HasSubstr("x < 9 ? 0 : -1"));
  EXPECT_TRUE(is_right(reading("t")));
}

TEST(Optimize, TemporariesThatNeverMeetShareMemory) {
  const auto source = function_of(R"(
    p = T.decl_buffer((64,))
    q = T.decl_buffer((64,))
    r = T.decl_buffer((64,))
    with T.launch_thread("threadIdx.x", 64) as tx:
        p[tx] = A[63 - tx]
    with T.launch_thread("threadIdx.x", 64) as tx:
        q[tx] = p[(tx + 1) % 64]
    with T.launch_thread("threadIdx.x", 64) as tx:
        r[tx] = q[(tx + 2) % 64]
    with T.launch_thread("threadIdx.x", 64) as tx:
        B[tx] = r[63 - tx])");
  EXPECT_EQ(compiled(source).program.plan.functions[0].temporaries.size(), 2);
  EXPECT_TRUE(is_right(source));
}

TEST(Optimize, NeighbouringScalarsAreOneReadUnlessGuarded) {
  const auto source = function_of(R"(
    tx = T.launch_thread("threadIdx.x", 16)
    B[tx] = A[tx * 4] + A[tx * 4 + 1] * A[tx * 4 + 3]
    B[tx + 16] = A[tx * 8 + 4] + A[tx * 8 + 5] + A[tx * 8 + 6])");
  EXPECT_EQ(occurrences(opencl(source), "float4*)A)["), 1);
  EXPECT_TRUE(is_right(source));
}

TEST(Optimize, TheNoteOnAnAccumulatorPointsAtItsFirstAccess) {
  const auto source = function_of(R"(
    t = T.launch_thread("threadIdx.x", 64)
    scale = T.decl_buffer((2,), scope="local")
    scale[t % 2] = A[t]
    B[t] = T.float32(0)
    for k in range(20):
        B[t] = B[t] + A[k] * scale[t % 2])");
  EXPECT_THAT(messages(source, {.explain = true}), HasSubstr("6: `B` is accumulated in registers"));
}

TEST(Optimize, AnOutputIsAccumulatedInARegisterOnlyWhereNothingElseCanSeeIt) {
  const auto with = [](const std::string& start, const std::string& step) {
    return function_of(R"(
    t = T.launch_thread("threadIdx.x", 16)
    for i in T.unroll(4):
        B[t * 4 + i] = A[t * 4 + i]
    )" + start + R"(
    for k in range(20):
        B[t * 4] = B[t * 4] * T.float32(0.5) + A[k]
        )" + step);
  };
  const auto plain = with("", "if k % 3 == 0:\n            B[t * 4 + 1] = B[t * 4] + B[t * 4 + 1]");
  EXPECT_THAT(opencl(plain), Not(::testing::ContainsRegex("\\+ B\\[|= B\\[")));
  EXPECT_TRUE(is_right(plain));
  for (const auto& source :
       {with("", "B[t * 4 + 1] = B[t * 4 + k % 4]"), with("", "B[t * 4:t * 4 + 2] = B[t * 4 + 2:t * 4 + 4]"),
        with("", "if k == t:\n            return"), with("B[t * 4 + t % 2] = T.float32(3)", ""),
        with("",
             "T.tvm_storage_sync(\"shared\")\n        B[t * 4 + 1] = B[(t * 4 + 4) % 64]\n        "
             "T.tvm_storage_sync(\"shared\")")}) {
    EXPECT_THAT(opencl(source), Not(HasSubstr("B_running"))) << source.text;
    EXPECT_TRUE(is_right(source)) << source.text;
  }
}

TEST(Optimize, AReadOfMemoryThatChangesIsNotReused) {
  EXPECT_TRUE(is_right(function_of(R"(
    tx = T.launch_thread("threadIdx.x", 64)
    B[tx] = A[tx]
    for i in range(3):
        A[tx] = A[tx] + B[tx]
    B[tx] = A[tx])")));
}

}  // namespace
}  // namespace tir2cl::testing
