#include <cmath>

#include "tests/runtime/helpers.h"

namespace tir2cl::runtime {
namespace {

using testing::ElementsAre;
using enum SizeExpr::Op;

TEST(SizeExpr, FloorsOrTruncatesAsNamed) {
  EXPECT_EQ(evaluate(SizeExpr(FloorDiv, {-7, 2}), {}), -4);
  EXPECT_EQ(evaluate(SizeExpr(FloorMod, {-7, 2}), {}), 1);
  EXPECT_EQ(evaluate(SizeExpr(FloorMod, {7, -2}), {}), -1);
  EXPECT_EQ(evaluate(SizeExpr(Div, {-7, 2}), {}), -3);
  EXPECT_EQ(evaluate(SizeExpr(Mod, {-7, 2}), {}), -1);
  EXPECT_EQ(evaluate(SizeExpr(CeilLog2, {8}), {}), 3);
  EXPECT_EQ(evaluate(SizeExpr(CeilLog2, {9}), {}), 4);
}

TEST(SizeExpr, RefusesWhatHasNoValueUnlessItIsSkipped) {
  const SizeExpr bad(SizeExpr::Div, {1, 0});
  for (const SizeExpr& expr :
       {bad, SizeExpr(Mul, {INT64_MAX, 2}), SizeExpr(Mod, {INT64_MIN, -1}), SizeExpr(Shl, {1, 64})}) {
    EXPECT_THAT([&] { evaluate(expr, {}); }, fails_with("no 64-bit value"));
  }
  EXPECT_EQ(evaluate(SizeExpr(Select, {1, 5, bad}), {}), 5);
  EXPECT_EQ(evaluate(SizeExpr(And, {0, bad}), {}), 0);
}

TEST(Plan, EveryFormSurvivesJson) {
  const SizeExpr n(std::string("n"));
  const Launch launch{
      "k",
      {"A\"\n", ValueArg{DType::Int32, n}, ValueArg{DType::Float64, 0.1}, ValueArg{DType::Float32, -HUGE_VAL}},
      {SizeExpr(Mul, {n, 4})},
      {4},
      12,
      n,
      64,
      true};
  const Variable image{"A\"\n",   DType::Int8,   {n, 16}, MemoryKind::Image2DArray,
                       {n, 1, 1}, DType::UInt32, 4,       Access::Read};
  const std::vector<Step> steps{LetStep{"m", 3}, AssertStep{n, "needs n", 2},
                                ForStep{"i", 0, n, {IfStep{n, {launch}, {ReturnStep{}}}}}};
  const Plan plan{{{"f", {image}, {{"t", DType::Bool, {1}}}, steps}}, "-cl-mad-enable"};
  EXPECT_EQ(parse_plan(to_json(plan)), plan);
  EXPECT_THAT(symbolic_sizes(plan.functions[0]), ElementsAre("n"));
}

TEST(Plan, SaysWhereItIsWrong) {
  const std::string a = buffer("A", "float32", "4");
  EXPECT_THAT([] { parse_plan("{"); }, fails_with("not JSON"));
  EXPECT_THAT([] { parse_plan(R"({"format": 3})"); }, fails_with("has format 3"));
  EXPECT_THAT([] { make_plan(buffer("A", "float8", "4"), ""); },
              fails_with("`functions[0].params[0].dtype` is `float8`"));
  EXPECT_THAT([] { make_plan(buffer("A", "int8", R"(["add", 1])"), ""); }, fails_with("needs 2 operands"));
  EXPECT_THAT([&] { make_plan(a + "," + a, ""); }, fails_with("`A` is defined twice"));
  EXPECT_THAT([&] { make_plan(a, R"({"kernel": "k", "args": ["B"], "global": [1]})"); }, fails_with("takes `B`"));
  EXPECT_THAT([&] { make_plan(a, R"({"kernel": "k", "args": [], "global": [1], "local": [1, 1]})"); },
              fails_with("as many `local`"));
  std::string deep;
  for (int level = 0; level < 100'000; ++level) deep += R"(["not",)";
  EXPECT_THAT([&] { make_plan(buffer("A", "int8", deep + "1" + std::string(100'000, ']')), ""); },
              fails_with("nests deeper"));
  EXPECT_THAT(
      [] { make_plan("", R"({"kernel": "k", "args": [{"dtype": "int8", "float64_bits": 1}], "global": [1]})"); },
      fails_with("needs a `dtype` that is a float"));
}

TEST(Schedule, CarriesOutHostSteps) {
  const Plan plan = make_plan("", R"(
      {"assert": ["gt", "n", 0], "message": "n is positive"},
      {"for": "i", "begin": 0, "end": "n", "steps": [
        {"let": "width", "value": ["shl", 1, "i"]},
        {"if": ["eq", "i", 3], "then": [{"return": true}]},
        {"kernel": "k", "args": [{"dtype": "int32", "value": "width"}], "global": ["i"]}]},
      {"kernel": "last", "args": [], "global": [1]})");
  std::vector<int64_t> widths;
  for (const ScheduledLaunch& launch : make_schedule(plan.functions[0], size("n", 9)).launches) {
    widths.push_back(std::get<Scalar>(launch.args.at(0)).to_integer());
  }
  EXPECT_THAT(widths, ElementsAre(2, 4));
  EXPECT_THAT([&] { make_schedule(plan.functions[0], size("n", 0)); }, fails_with("n is positive"));
}

TEST(Schedule, RefusesAnEndlessLoopAndRaggedGroups) {
  const Plan endless = make_plan("", R"({"for": "i", "begin": 0, "end": 1000000000000, "steps": []})");
  EXPECT_THAT([&] { make_schedule(endless.functions[0], {}); }, fails_with("host steps"));
  const Plan ragged = make_plan("", R"({"kernel": "k", "args": [], "global": [10], "local": [4]})");
  EXPECT_THAT([&] { make_schedule(ragged.functions[0], {}); }, fails_with("do not divide"));
}

TEST(Arguments, SizesComeFromShapes) {
  const FunctionPlan function =
      make_plan(buffer("A", "float32", R"(["mul", "n", "m"])") + "," +
                    buffer("B", "float32", R"(["add", ["mul", "n", 4], 1])") + "," + buffer("C", "int8", R"("m", "n")"),
                "")
          .functions[0];
  const auto complete = [&](int64_t a, int64_t b) {
    return complete_arguments(function, {Tensor(DType::Float32, {a}), Tensor(DType::Float32, {b}), std::nullopt});
  };
  EXPECT_THAT(complete(15, 13).tensors[2].shape, ElementsAre(5, 3));
  EXPECT_THAT([&] { complete(15, 14); },
              fails_with("`B` must be float32[(n * 4) + 1] with n = 3, but is given float32[14]"));
  EXPECT_THAT([&] { complete_arguments(function); }, fails_with("--size n="));
}

TEST(Arguments, AScalarThatIsASizeMustAgree) {
  const FunctionPlan function =
      make_plan(R"({"name": "n", "dtype": "int32", "memory": "scalar"},)" + buffer("A", "float32", R"("n")"), "")
          .functions[0];
  const Tensor a(DType::Float32, {6});
  const Tensor six(Scalar::from_integer(DType::Int32, 6));
  EXPECT_EQ(complete_arguments(function, {std::nullopt, a}).tensors[0], six);
  EXPECT_THAT([&] { complete_arguments(function, {six, Tensor(DType::Float32, {7})}); }, fails_with("with n = 6"));
  EXPECT_THAT([&] { complete_arguments(function, {six, a}, size("n", 7)); }, fails_with("both 6 and 7"));
}

TEST(Arguments, MadeUpValuesFollowTheSeed) {
  FunctionPlan function =
      make_plan(buffer("A", "float16", "64") + "," + buffer("B", "float16", "64") + "," + buffer("C", "float16", "1"),
                "")
          .functions[0];
  function.params[2].access = Access::Write;
  const std::vector<Tensor> tensors = complete_arguments(function, {}, {}, 1).tensors;
  EXPECT_EQ(tensors, complete_arguments(function, {}, {}, 1).tensors);
  EXPECT_NE(tensors[0], complete_arguments(function, {}, {}, 2).tensors[0]);
  EXPECT_NE(tensors[0], tensors[1]);
  EXPECT_TRUE(std::isnan(tensors[2].get(0).to_double()));
}

}  // namespace
}  // namespace tir2cl::runtime
