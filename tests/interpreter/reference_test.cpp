#include "verify/comparison/reference.h"

#include <algorithm>
#include <cmath>

#include "tests/interpreter/program.h"
#include "tune/timing.h"

namespace tir2cl::testing {
namespace {

using runtime::DType;
using runtime::Tensor;
using verify::Reference;

/// What `function` makes of a trial's inputs.
std::vector<Tensor> results_of(const ir::Function& function, const verify::Trial& trial) {
  runtime::Arguments arguments = trial.arguments;
  verify::interpret(function, arguments, std::vector<bool>(arguments.tensors.size()));
  return arguments.tensors;
}

/// Dot products of length 2048 in `float16`, over the terms `term` for `k` below `count`.
ir::Function dot_products(const std::string& term, int count) {
  return parse_function(
      R"(A: T.Buffer((131072,), "float16"), B: T.Buffer((2048,), "float16"), C: T.Buffer((64,), "float16"))", R"(
    tx = T.launch_thread("threadIdx.x", 64)
    C[tx] = T.float16(0)
    for k in range()" + std::to_string(count) + R"():
        j = )" + term + R"(
        C[tx] = C[tx] + A[tx * 2048 + j] * B[j])");
}

TEST(Compare, NanMatchesOnlyNanAndTheWorstIsTheFurthestOut) {
  const verify::Comparison comparison =
      verify::compare(tensor_of(DType::Float32, {NAN, HUGE_VAL, 0, 100, 1, 2}),
                      tensor_of(DType::Float32, {-NAN, HUGE_VAL, -0.0, 109, 1.5, 2.75}), {.rtol = 0.1});
  EXPECT_EQ(comparison.unequal, 4);
  EXPECT_EQ(comparison.wrong, 2);
  EXPECT_EQ(comparison.worst, 5);
  EXPECT_EQ(
      verify::compare(tensor_of(DType::Float32, {1, HUGE_VAL}), tensor_of(DType::Float32, {NAN, 1}), {1, 1}).wrong, 2);
}

TEST(Compare, WideIntegersAreComparedExactly) {
  const auto wide = [](int64_t value) { return Tensor(runtime::Scalar::from_integer(DType::Int64, value)); };
  EXPECT_FALSE(verify::compare(wide(INT64_MAX), wide(INT64_MAX - 1), {}).passed());
}

TEST(Reference, AReorderedSumPassesAndADroppedTermDoesNot) {
  const ir::Function function = dot_products("k", 2048);
  const Reference reference(function);
  ASSERT_EQ(reference.trials().size(), 2);
  const auto passes = [&](const ir::Function& other, size_t trial) {
    return all_passed(reference.compare(reference.trials()[trial], results_of(other, reference.trials()[trial])));
  };
  EXPECT_TRUE(passes(dot_products("2047 - k", 2048), 0));
  EXPECT_TRUE(passes(dot_products("2047 - k", 2048), 1));
  EXPECT_FALSE(passes(dot_products("k + 1", 2047), 1));
}

TEST(Reference, AnIllConditionedResultIsJudgedByItsOwnSpread) {
  const auto with = [](const std::string& value) {
    return parse_function(R"(A: T.Buffer((64,), "float32"), C: T.Buffer((64,), "float32"))",
                          "\n    tx = T.launch_thread(\"threadIdx.x\", 64)\n    C[tx] = " + value);
  };
  const ir::Function function = with("A[tx] + T.float32(4096) - T.float32(4096)");
  const Reference reference(function);
  const verify::Trial& trial = reference.trials()[0];
  EXPECT_FALSE(all_passed(reference.compare(trial, results_of(with("A[tx]"), trial))));
  EXPECT_TRUE(all_passed(reference.judge(trial, trial.expected, results_of(with("A[tx]"), trial))));
  EXPECT_FALSE(all_passed(reference.judge(trial, trial.expected, results_of(with("A[tx] + T.float32(0.01)"), trial))));
}

TEST(Reference, IndicesCoverTheirAxisAndDivisorsAreNotZero) {
  const ir::Function function = parse_function(
      R"(Rows: T.Buffer((50,), "int32"), D: T.Buffer((50,), "int32"), A: T.Buffer((50, 300), "int32"), C: T.Buffer((50, 300), "int32"))",
      R"(
    bx = T.launch_thread("blockIdx.x", 50)
    tx = T.launch_thread("threadIdx.x", 300)
    row = Rows[bx]
    C[row, tx] = A[bx, tx] // D[bx])");
  EXPECT_THAT(Reference(function).outcome().findings, ::testing::IsEmpty());
}

TEST(Reference, InputsOfARootAreNotNegative) {
  const ir::Function function = parse_function(R"(A: T.Buffer((64,), "float32"), C: T.Buffer((64,), "float32"))", R"(
    tx = T.launch_thread("threadIdx.x", 64)
    C[tx] = T.sqrt(A[tx]))");
  EXPECT_EQ(Reference(function).trials()[0].floats, verify::FloatInputs::Positive);
}

TEST(Reference, AnOutputThatIsReadGetsValues) {
  const ir::Function function = parse_function(R"(C: T.Buffer((1,), "float32"))", R"(
    tx = T.launch_thread("threadIdx.x", 1)
    C[0] = C[0] * T.float32(2))");
  const Reference reference(function);
  const verify::Trial& trial = reference.trials()[0];
  EXPECT_EQ(trial.expected[0].get(0).to_double(), trial.arguments.tensors[0].get(0).to_double() * 2);
}

TEST(Timing, ASpreadInterpolatesAndNoiseIsNotARatio) {
  const tune::Spread spread = tune::spread_of({50, 0, 100});
  EXPECT_THAT((std::vector{spread.low, spread.median, spread.high}), ::testing::ElementsAre(10, 50, 90));
  EXPECT_TRUE((tune::SpeedRatio{.ratio = 1.3, .low = 0.9, .high = 1.5}.is_noise()));
  EXPECT_TRUE((tune::SpeedRatio{.ratio = 1.01, .low = 1.005, .high = 1.015}.is_noise()));
  EXPECT_FALSE((tune::SpeedRatio{.ratio = 0.9, .low = 0.85, .high = 0.95}.is_noise()));
}

}  // namespace
}  // namespace tir2cl::testing
