#include "verify/equivalence/exact.h"

#include <fmt/core.h>

#include "tests/interpreter/program.h"

namespace tir2cl::testing {
namespace {

using verify::ExactResult;

constexpr const char* kParams =
    R"(X: T.Buffer((64,)), W: T.Buffer((64,)), N: T.Buffer((64,), "int32"), a: T.float32, Y: T.Buffer((64,)))";

ir::Function kernel(const std::string& body) {
  return parse_function(kParams, "\n    i = T.launch_thread(\"threadIdx.x\", 64)\n    " + body);
}

ExactResult compare_bodies(const std::string& first, const std::string& second) {
  return verify::ExactTest(kernel(first), kernel(second)).run({});
}

ExactResult::Verdict compare_values(const std::string& first, const std::string& second) {
  return compare_bodies("Y[i] = " + first, "Y[i] = " + second).verdict;
}

TEST(Exact, TheLawsOfArithmeticHold) {
  for (const auto& [first, second] : std::vector<std::pair<std::string, std::string>>{
           {"(X[i] + W[i]) * a", "a * W[i] + X[i] * a"},
           {"X[i] / 4.0", "0.25 * X[i]"},
           {"X[i] / a + W[i] / a", "(W[i] + X[i]) * (1.0 / a)"},
           {"X[i] + X[i]", "X[i] * T.float32(2) + 0.0 * W[i]"},
           {"T.max(T.max(X[i], W[i]), a)", "T.max(a, T.max(T.max(W[i], T.min_value(\"float32\")), X[i]))"},
           {"T.exp(X[i] - a)", "T.exp(-a + X[i])"},
           {"T.Select(X[i] > a, X[i], W[i])", "T.if_then_else(not (a < X[i]), W[i], X[i])"},
           {"T.Cast('float32', N[i] + N[0])",
            "T.Cast('float32', T.Cast('int32', T.Cast('uint32', N[i]) + T.Cast('uint32', N[0])))"},
           {"T.Cast(\"float32\", N[i] * 3 - N[0])", "T.Cast(\"float32\", N[i] - N[0] + 2 * N[i])"},
           {"X[N[i] + 1]", "X[1 + N[i]]"},
       }) {
    EXPECT_EQ(compare_values(first, second), ExactResult::Same) << first << " and " << second;
  }
}

/// A sum with a product on its right is one step, which has vector code of its own. The constants are the field's ends.
TEST(Exact, AFusedProductIsThePlainOne) {
  for (const std::string factor : {"W[i]", "T.float32(-1)", "T.float32(0)"}) {
    for (const std::string term : {"a", "X[i]", "T.float32(-1)"}) {
      const std::string product = "X[i] * " + factor;
      EXPECT_EQ(compare_values(fmt::format("{} + {}", term, product), fmt::format("{} + {}", product, term)),
                ExactResult::Same)
          << product << term;
    }
  }
}

TEST(Exact, AGatherDoesNotDependOnTheTypesOfItsKnownIndices) {
  const auto gather = [](const std::string& type, const std::string& column) {
    return parse_function("X: T.Buffer((8, T." + type + R"((8))), N: T.Buffer((1,), "int32"), Y: T.Buffer((8,)))",
                          "\n    i = T.launch_thread(\"threadIdx.x\", 8)\n    Y[i] = X[N[0], T." + type + column + "]");
  };
  EXPECT_EQ(verify::ExactTest(gather("int64", "(i)"), gather("int32", "(i)")).run({}).verdict, ExactResult::Same);
  EXPECT_EQ(verify::ExactTest(gather("int64", "(i)"), gather("int32", "(7 - i)")).run({}).verdict,
            ExactResult::Different);
}

TEST(Exact, NoOtherLawHolds) {
  for (const auto& [first, second] : std::vector<std::pair<std::string, std::string>>{
           {"T.min(X[i], 6.0)", "T.min(X[i], 7.0)"},
           {"T.min(X[i], 1e30)", "X[i]"},
           {"T.max(X[i], a)", "T.min(X[i], a)"},
           {"T.max(X[i] + W[i], 0.0) + T.max(a, 0.0)", "T.max(X[i], 0.0) + T.max(W[i] + a, 0.0)"},
           {"X[i] / X[i]", "T.float32(1)"},
           {"X[i] + 1e-30", "X[i]"},
           {"X[i] * 5.0", "X[i] * 4294967296.0"},
           {"T.Select(X[i] < a, X[i], W[i])", "T.Select(X[i] <= a, X[i], W[i])"},
           {"T.Select(X[i] > 0.0, T.log(X[i]), 0.0)", "T.Cast(\"float32\", X[i] > 0.0) * T.log(X[i])"},
           {"T.Cast(\"float32\", T.Cast(\"float16\", X[i]))", "X[i]"},
           {"T.Cast('float32', T.Cast('uint32', N[i]))", "T.Cast('float32', N[i])"},
           {"T.Cast('float32', T.Cast('int32', T.Cast('uint32', N[i]) >> 1))", "T.Cast('float32', N[i] >> 1)"},
           {"T.Cast('float32', T.Cast('uint32', N[i]) < 5)", "T.Cast('float32', N[i] < 5)"},
           {"T.Cast(\"float32\", T.Cast(\"int8\", N[i]))", "T.Cast(\"float32\", N[i])"},
           {"T.reinterpret(\"float32\", T.reinterpret(\"int32\", X[i]) + 1)", "X[i] + 1.0"},
           {"X[N[i]]", "W[N[i]]"},
           {"X[N[i]]", "X[T.min(N[i], 63)]"},
       }) {
    EXPECT_EQ(compare_values(first, second), ExactResult::Different) << first << " and " << second;
  }
}

TEST(Exact, OneWorkItemInARareBranchIsFound) {
  const ExactResult result = compare_bodies("Y[i] = X[i]", R"(Y[i] = X[i]
    if i == 41 and X[i] == 3.25:
        Y[i] = W[i])");
  EXPECT_EQ(result.verdict, ExactResult::Different);
  EXPECT_EQ(std::tie(result.param, result.elements, result.first), std::tuple(4, 1, 41));
}

TEST(Exact, ASumAcrossWorkItemsIsTheSumInALoop) {
  const std::string in_a_loop = R"(Y[i] = 0.0
    for k in range(64):
        Y[i] = Y[i] + X[k] * W[k])";
  const auto across = [](const std::string& condition) {
    return R"(total = T.decl_buffer((1,), scope="local")
    with T.attr(T.comm_reducer(lambda x, y: x + y, [T.float32(0)]), "reduce_scope", 0):
        T.tvm_thread_allreduce(T.uint32(1), W[i] * X[i], )" +
           condition + R"(, total[0], i)
    Y[i] = total[0])";
  };
  EXPECT_EQ(compare_bodies(in_a_loop, across("True")).verdict, ExactResult::Same);
  EXPECT_EQ(compare_bodies(in_a_loop, across("i != 7")).verdict, ExactResult::Different);
  EXPECT_EQ(compare_bodies(in_a_loop, across("X[i] < 9.0")).verdict, ExactResult::Different);
}

TEST(Exact, MemoryThatIsReusedInAnotherTypeKeepsItsValues) {
  const auto staged = [](const std::string& value) {
    return R"(halves = T.decl_buffer((128,), "float16", scope="shared")
    floats = T.decl_buffer((64,), data=halves.data, scope="shared")
    halves[i] = T.float16(1)
    floats[i] = X[i]
    Y[i] = )" +
           value;
  };
  EXPECT_EQ(compare_bodies("Y[i] = X[63 - i]", staged("floats[63 - i]")).verdict, ExactResult::Same);
  EXPECT_EQ(compare_bodies("Y[i] = X[i]", staged("T.Cast(\"float32\", halves[2 * i])")).verdict,
            ExactResult::Different);
}

TEST(Exact, BothSidesOfAHostBranchAreCovered) {
  const auto with_factor = [](const std::string& factor) {
    return parse_function("mode: T.int32, Y: T.Buffer((8,))", R"(
    if mode == 100:
        with T.launch_thread("threadIdx.x", 8) as i:
            Y[i] = Y[i] * )" + factor);
  };
  const verify::ExactTest test(with_factor("2.0"), with_factor("3.0"));
  EXPECT_TRUE(test.concrete().empty());
  EXPECT_EQ(test.run({}).verdict, ExactResult::Different);
}

TEST(Exact, DataThatDecidesWhatRunsIsKeptConcrete) {
  const ir::Function scatter = kernel("Y[N[i]] = X[i]");
  const verify::ParamSet concrete = verify::ExactTest(scatter, scatter).concrete();
  EXPECT_EQ(concrete, verify::ParamSet::of(2));
}

TEST(Exact, AStoreThatOnlyTheDataKeepsFromRacingIsUndecided) {
  const std::string body = "if X[i] == a:\n        Y[0] = W[i]";
  const ExactResult result = compare_bodies(body, body);
  EXPECT_EQ(result.verdict, ExactResult::Undecided);
  EXPECT_THAT(result.reason, ::testing::HasSubstr("`Y`"));
}

}  // namespace
}  // namespace tir2cl::testing
