#include "tests/runtime/helpers.h"

namespace tir2cl::runtime {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

/// A function of the parameters A and B and the temporary T, each of 1001 elements, whose one work-item runs `body`.
Function guarded(const std::string& body, uint8_t filler, const std::string& dtype = "float32",
                 const std::string& type = "float") {
  const std::string pointer = "__global " + type + "* ";
  const Program program{
      {{"k", "__kernel void k(" + pointer + "A, " + pointer + "B, " + pointer + "T) {" + body + "}"}},
      make_plan(buffer("A", dtype, "1001") + "," + buffer("B", dtype, "1001"),
                R"({"kernel": "k", "args": ["A", "B", "T"], "global": [1]})", buffer("T", dtype, "1001"))};
  return {open_device(), program, "", {.filler = filler, .guard_buffers = true}};
}

std::vector<StrayStore> strays_of(Function function) {
  function.run(complete_arguments(function.plan()));
  return function.stray_stores();
}

TEST(GuardZones, LeaveAKernelWithinBoundsAlone) {
  Function function = guarded("T[1000] = A[0]; B[0] = A[1000]; B[1000] = T[1000];", 0xFF);
  const Arguments arguments = complete_arguments(function.plan());
  const std::vector<Tensor> results = function.run(arguments);
  EXPECT_THAT(function.stray_stores(), IsEmpty());
  EXPECT_EQ(results[1].get(0), arguments.tensors[0].get(1000));
  EXPECT_EQ(results[1].get(1000), arguments.tensors[0].get(0));
}

TEST(GuardZones, SayWhichElementsWereStoredOnEitherSide) {
  Function function = guarded("A[-3] = A[-9] = 0; B[1001] = B[9000] = 0; T[1500] = 1; B[1000] = 5;", 0);
  function.run(complete_arguments(function.plan()));
  EXPECT_THAT(function.stray_stores(),
              ElementsAre(StrayStore{0, -3, 2}, StrayStore{1, 1001, 2}, StrayStore{2, 1500, 1}));
  EXPECT_THAT(function.stray_stores(), IsEmpty());
  EXPECT_EQ(function.read(1).get(1000).to_double(), 5);
}

TEST(GuardZones, SeeAStoreOfWhatWasReadOutOfBounds) {
  for (const uint8_t filler : {0x00, 0xFF}) {
    for (const char* body : {"B[1001] = A[1001];", "B[1001] += 1;"}) {
      EXPECT_THAT(strays_of(guarded(body, filler)), ElementsAre(StrayStore{1, 1001, 1})) << body;
      EXPECT_THAT(strays_of(guarded(body, filler, "int8", "char")), ElementsAre(StrayStore{1, 1001, 1})) << body;
    }
  }
}

TEST(GuardZones, ReadAsNaNOrAsNearlyZero) {
  const auto read_past_the_end = [](uint8_t filler) {
    Function function = guarded("B[0] = A[1001];", filler);
    return function.run(complete_arguments(function.plan()))[1].get(0).to_double();
  };
  EXPECT_THAT(read_past_the_end(0xFF), testing::IsNan());
  EXPECT_NEAR(read_past_the_end(0), 0, 1e-30);
}

TEST(FunctionOptions, ExtraBuildOptionsFollowThePlans) {
  Program program{{{"k", "__kernel void k(__global int* A) { A[0] = ONE + TWO; }"}},
                  make_plan(buffer("A", "int32", "1"), R"({"kernel": "k", "args": ["A"], "global": [1]})")};
  program.plan.build_options = "-DONE=1";
  Function function(open_device(), program, "", {.extra_build_options = "-DTWO=2"});
  EXPECT_THAT(values_of(function.run(complete_arguments(function.plan()))[0]), ElementsAre(3));
}

}  // namespace
}  // namespace tir2cl::runtime
