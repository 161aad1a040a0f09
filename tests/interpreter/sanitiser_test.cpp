#include "tests/interpreter/program.h"

namespace tir2cl::testing {
namespace {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::StartsWith;

constexpr const char* kParams = R"(A: T.Buffer((8,), "float32"), C: T.Buffer((8,), "float32"))";

/// Two groups of four. `body` starts at line 6, and `i` is the work-item's number.
Interpreted kernel(const std::string& body, const ir::interpreter::Options& options = {}) {
  return {kParams,
          R"(
    bx = T.launch_thread("blockIdx.x", 2)
    tx = T.launch_thread("threadIdx.x", 4)
    i = bx * 4 + tx
    )" + body,
          {{1, 2, 3, 4, 5, 6, 7, 8}},
          options};
}

TEST(Sanitiser, AReadOutsideWarnsAndGivesZero) {
  const Interpreted run = kernel("C[i] = A[i + 2]");
  EXPECT_THAT(
      run.findings(),
      ElementsAre("6: warning: read at index 8 of `A`, which has 8 elements (at blockIdx.x = 1, threadIdx.x = 2)"));
  EXPECT_THAT(run.output(), ElementsAre(3, 4, 5, 6, 7, 8, 0, 0));
  EXPECT_FALSE(run.outcome.failed());
}

TEST(Sanitiser, AWideIndexDoesNotWrapBackInside) {
  EXPECT_THAT(kernel(R"(C[i] = A[T.Cast("int64", i) * T.int64(4294967296)])").output(),
              ElementsAre(1, 0, 0, 0, 0, 0, 0, 0));
  EXPECT_THAT(kernel(R"(C[i] = A[T.Cast("int64", i - 2) * T.int64(4294967296) + T.int64(1)])").output(),
              ElementsAre(0, 0, 2, 0, 0, 0, 0, 0));
}

TEST(Sanitiser, AStoreOutsideFailsAndLeavesAnOutputUnwritten) {
  EXPECT_THAT(kernel("C[i - 1] = A[i]").findings(),
              ElementsAre("2: error: 1 of the 8 elements of `C` are never written; the first is [7]",
                          StartsWith("6: error: store to index -1 of `C`")));
}

TEST(Sanitiser, ATexelOutsideIsNamedByItsCoordinates) {
  const Interpreted run(R"(a: T.handle, C: T.Buffer((3,), "float32"))", R"(
    A = T.match_buffer(a, (2, 2, 4), scope="global.texture")
    tx = T.launch_thread("threadIdx.x", 3)
    C[tx] = T.texture2d_load(A.data, tx, 0, 1))",
                        {{1, 2, 3, 4, 5, 6, 7, 8}});
  EXPECT_THAT(run.findings(),
              ElementsAre("5: warning: read of texel (2, 0) of `a`, which is 2 x 2 (at threadIdx.x = 2)"));
  EXPECT_THAT(run.output(), ElementsAre(2, 6, 0));
}

TEST(Sanitiser, AnUnwrittenValueFailsOnlyIfItReachesAnOutput) {
  const std::string start = R"(t = T.decl_buffer((2,), scope="local")
    t[0] = A[i]
    x = t[1]
    )";
  EXPECT_THAT(kernel(start + "C[i] = t[0] + x * T.float32(0)").findings(),
              ElementsAre(StartsWith("8: error: `t[1]` is read before it is written")));
  EXPECT_THAT(kernel(start + "C[i] = T.max(t[0], x)").findings(), ElementsAre(StartsWith("8: error: ")));
  EXPECT_THAT(kernel(start + "C[i] = T.Select(i < 8, t[0], x)").findings(), ElementsAre(StartsWith("8: warning: ")));
}

TEST(Sanitiser, AnOutputThatIsReadFirstIsPointedOut) {
  EXPECT_THAT(kernel("C[i] = C[i] + A[i]").findings(),
              ElementsAre(StartsWith("6: warning: `C[0]` is read before it is written")));
}

TEST(Sanitiser, StoresOfDifferentValuesRace) {
  EXPECT_THAT(kernel("C[tx] = A[i]\n    C[tx + 4] = A[0]").findings(),
              ElementsAre("6: error: race: `C[0]` is given another value by the work-item at blockIdx.x = 0, "
                          "threadIdx.x = 0, and written here (at blockIdx.x = 1, threadIdx.x = 0)"));
}

TEST(Sanitiser, StoresOfOneValueDoNotRace) {
  EXPECT_THAT(kernel("C[tx] = A[tx]\n    C[tx + 4] = C[tx]").findings(), IsEmpty());
}

TEST(Sanitiser, GlobalMemoryIsOrderedOnlyByABarrierWithinAGroup) {
  const auto swap = [](const std::string& barrier, const std::string& other) {
    return kernel("A[i] = A[i] * T.float32(2)\n    " + barrier + "\n    C[i] = A[" + other + "]").findings();
  };
  const std::string barrier = R"(T.tvm_storage_sync("shared"))";
  EXPECT_THAT(swap(barrier, "bx * 4 + 3 - tx"), IsEmpty());
  EXPECT_THAT(swap("", "bx * 4 + 3 - tx"), ElementsAre(StartsWith("8: error: race: `A[3]` is written by")));
  EXPECT_THAT(swap(barrier, "7 - i"), ElementsAre(StartsWith("8: error: race: ")));
}

TEST(Sanitiser, ARaceBetweenDistantGroupsIsSeenWithAnyNumberOfThreads) {
  for (const size_t threads : {1, 4}) {
    const Interpreted run(R"(C: T.Buffer((9999,), "int32"))", R"(
    bx = T.launch_thread("blockIdx.x", 10000)
    C[bx % 9999] = bx)",
                          {}, {.threads = threads});
    EXPECT_THAT(run.findings(), ElementsAre(HasSubstr("race: `C[0]`")));
  }
}

TEST(Sanitiser, AnAccumulatorInGlobalMemoryIsWatchedToTheEnd) {
  const std::string sum = "C[i] = A[i]\n    for k in range(4):\n        C[i] = C[i] + A[k]\n    ";
  const Interpreted sound = kernel(sum + "if i < 2:\n        C[i] = C[i] * T.float32(2)");
  EXPECT_THAT(sound.findings(), IsEmpty());
  EXPECT_THAT(sound.output(), ElementsAre(22, 24, 13, 14, 15, 16, 17, 18));
  for (const std::string last : {"C[i] = C[T.min(i, 6)]", "C[T.min(i, 6)] = A[i]", "if i == 7:\n        C[0] = A[0]"})
    EXPECT_THAT(kernel(sum + last).findings(), ElementsAre(HasSubstr("error: race: `C["))) << last;
}

TEST(Sanitiser, SharedMemoryRacesOnlyWhereNoBarrierWillBeInserted) {
  const std::string body = R"(
    tx = T.launch_thread("threadIdx.x", 8)
    tile = T.decl_buffer((8,), scope="shared")
    tile[tx] = A[tx]
    C[tx] = tile[7 - tx])";
  EXPECT_THAT(Interpreted(kParams, body, {{1}}).findings(), IsEmpty());
  EXPECT_THAT(Interpreted(kParams, "\n    T.attr(0, \"hand_threaded\", 0)" + body, {{1}}).findings(),
              ElementsAre(StartsWith("7: error: race: `tile[7]`")));
  EXPECT_THAT(kernel("tile = T.decl_buffer((1,), scope=\"shared\")\n    tile[0] = A[i]\n    C[i] = tile[0]").findings(),
              ElementsAre(StartsWith("7: error: race: ")));
}

TEST(Sanitiser, ASharedTileThatManyHaveReadIsStillWatched) {
  const auto after_reads = [](const std::string& statements) {
    return Interpreted(kParams, R"(
    T.attr(0, "hand_threaded", 0)
    tx = T.launch_thread("threadIdx.x", 8)
    tile = T.decl_buffer((9,), scope="shared")
    tile[tx] = A[tx]
    T.tvm_storage_sync("shared")
    C[tx] = T.float32(0)
    for k in range(16):
        C[tx] = C[tx] + tile[k // 2]
    )" + statements,
                       {{1, 2, 3, 4, 5, 6, 7, 8}});
  };
  const std::string barrier = "T.tvm_storage_sync(\"shared\")\n    ";
  const Interpreted sound = after_reads(barrier + "tile[tx] = C[tx]");
  EXPECT_THAT(sound.findings(), IsEmpty());
  EXPECT_THAT(sound.output(), ::testing::Each(72));
  EXPECT_THAT(after_reads("tile[tx] = C[tx]").findings(), ElementsAre(HasSubstr("error: race: `tile[0]` is read by")));
  // The reads of a new epoch are traced anew, and are held against that epoch's stores.
  EXPECT_THAT(after_reads(barrier + "C[tx] = tile[0]\n    tile[tx] = T.float32(9)").findings(),
              ElementsAre(HasSubstr("error: race: `tile[0]` is read by")));
  EXPECT_THAT(after_reads(barrier + "tile[tx] = C[tx]\n    C[tx] = tile[0]").findings(),
              ElementsAre(HasSubstr("error: race: `tile[0]` is written by")));
  EXPECT_THAT(after_reads("C[tx] = tile[tx + 1]").findings(), Contains(HasSubstr("`tile[8]` is read before")));
  EXPECT_THAT(after_reads("C[tx] = tile[tx % 2 * 9]").findings(), ElementsAre(HasSubstr("read at index 9")));
}

TEST(Sanitiser, AnUnrolledLoopLoadsAgainAfterAStoreOrABarrier) {
  const Interpreted doubled = kernel("C[i] = A[i]\n    for k in T.unroll(3):\n        C[i] = C[i] + C[i]");
  EXPECT_THAT(doubled.output(), ElementsAre(8, 16, 24, 32, 40, 48, 56, 64));
  // Only the second iteration's read races with the store.
  const Interpreted racing(kParams, R"(
    T.attr(0, "hand_threaded", 0)
    tx = T.launch_thread("threadIdx.x", 8)
    tile = T.decl_buffer((8,), scope="shared")
    tile[tx] = A[tx]
    for k in T.unroll(2):
        T.tvm_storage_sync("shared")
        C[tx] = tile[7 - tx]
    tile[tx] = T.float32(9))",
                           {{1}});
  EXPECT_THAT(racing.findings(), ElementsAre(HasSubstr("error: race: `tile[0]` is read by")));
}

TEST(Sanitiser, ScheduledTextRacesAsItsLoweredFormDoes) {
  const auto scheduled = [](const std::string& statement) {
    return Interpreted(kParams, R"(
    own = T.alloc_buffer((8,), scope="local")
    for t in T.thread_binding(8, thread="threadIdx.x"):
        own[t] = A[t]
        )" + statement,
                       {{1, 2, 3}})
        .findings();
  };
  EXPECT_THAT(scheduled("A[0] = A[0] + own[t]\n        C[t] = own[t]"), ElementsAre(StartsWith("6: error: race: ")));
  EXPECT_THAT(scheduled("C[t] = own[7 - t]"), ElementsAre(HasSubstr("is read before it is written")));
}

TEST(Sanitiser, LanesThatStoreDifferentValuesToOneElementRace) {
  const std::string then = "\n    C[i] = own[0]";
  const std::string own = "own = T.decl_buffer((4,), scope=\"local\")\n    ";
  EXPECT_THAT(kernel(own + "own[T.Ramp(0, 1, 4) // 2] = A[0:4]" + then).findings(),
              ElementsAre(StartsWith("7: error: race: the lanes")));
  EXPECT_THAT(kernel(own + "own[T.Ramp(0, 1, 4) // 2] = T.Broadcast(A[i], 4)" + then).findings(), IsEmpty());
  EXPECT_THAT(kernel(own + "own[T.Ramp(0, tx, 2)] = A[0:2]" + then).findings(),
              ElementsAre(HasSubstr("threadIdx.x = 0")));
  EXPECT_THAT(kernel("v = T.launch_thread(\"vthread\", 2)\n    C[i] = A[v]").findings(),
              ElementsAre(StartsWith("7: error: race: two virtual threads")));
}

TEST(Sanitiser, AWaivedRaceHidesNoOther) {
  const std::string races = "C[i] = A[0]\n    C[0] = A[i]\n    C[1] = A[i]";
  EXPECT_THAT(kernel(races, {.waived_races = {7}}).findings(),
              ElementsAre(StartsWith("7: warning: race: "), StartsWith("8: error: race: ")));
  EXPECT_TRUE(kernel(races, {.waived_races = {6, 7}}).outcome.failed());
  EXPECT_FALSE(kernel(races, {.waived_races = {6, 7, 8}}).outcome.failed());
}

TEST(Sanitiser, SwappedCoordinatesArePointedOut) {
  const auto read_at = [](const std::string& place) {
    return Interpreted(R"(a: T.handle, C: T.Buffer((64,), "float32"))", R"(
    A = T.match_buffer(a, (32, 2, 4), scope="global.texture")
    t = T.launch_thread("threadIdx.x", 64)
    C[t] = T.texture2d_load(A.data, )" + place + ", 0)",
                       {{1}})
        .findings();
  };
  const auto swapped = HasSubstr("93% of these reads fall outside `a`, which is 2 texels wide and 32 high");
  EXPECT_THAT(read_at("t // 2, t % 2"), Contains(swapped));
  EXPECT_THAT(read_at("t % 2, t // 2 - 1"), ElementsAre(HasSubstr("read of texel")));
}

TEST(Sanitiser, ARunThatTakesTooLongIsGivenUp) {
  EXPECT_THROW(kernel("for k in range(2000000000):\n        C[i] = A[i]", {.timeout_seconds = 1e-9}), DeviceError);
}

TEST(Sanitiser, DivisionByZeroNamesTheWorkItem) {
  EXPECT_THAT(kernel("C[i] = A[4 // (i - 5) % 8]").findings(),
              ElementsAre("6: error: division by zero (at blockIdx.x = 1, threadIdx.x = 1)"));
}

TEST(Sanitiser, ABarrierIsForTheWholeGroup) {
  const auto under = [](const std::string& condition) {
    return kernel("if " + condition + ":\n        T.tvm_storage_sync(\"shared\")\n    C[i] = A[i]").findings();
  };
  EXPECT_THAT(under("bx == 0"), IsEmpty());
  EXPECT_THAT(under("tx < 2"), ElementsAre(AllOf(StartsWith("7: error: "), HasSubstr("threadIdx.x = 2"))));
}

TEST(Sanitiser, AnEndlessWhileIsStopped) {
  EXPECT_THAT(kernel("while A[i] > T.float32(7):\n        C[i] = A[i]", {.while_seconds = 0.01}).findings(),
              ElementsAre("6: error: this `while` has not ended after 0.01 s"));
}

TEST(Sanitiser, ALongLoopCanBeCancelled) {
  int polls = 0;
  EXPECT_THROW(kernel("for k in range(2000000000):\n        C[i] = A[i]", {.cancelled = [&] { return ++polls > 3; }}),
               Cancelled);
}

}  // namespace
}  // namespace tir2cl::testing
