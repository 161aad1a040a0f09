// Random Relax functions, full of tuples, views, calls in place, calls of other Relax functions and names that are used
// twice. The writer of each works out its results as it goes, and the interpreter must find the same.

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <map>

#include "codegen/pipeline.h"
#include "tests/fuzz/first_function.h"
#include "tests/random/small_run.h"

namespace tir2cl::fuzz {
namespace {

constexpr std::string_view kLayers = R"(
@I.ir_module
class Module:
    @T.prim_func
    def mix(A: T.Buffer(("n", 2), "int32"), B: T.Buffer(("n", 2), "int32"), c: T.Buffer((), "int32"),
            C: T.Buffer(("n", 2), "int32")):
        i = T.launch_thread("blockIdx.x", n)
        j = T.launch_thread("threadIdx.x", 2)
        C[i, j] = (A[i, j] * 3 + B[n - 1 - i, 1 - j] + c[()]) % 1009

    @T.prim_func
    def both(A: T.Buffer(("m",), "int32"), B: T.Buffer(("m",), "int32"), C: T.Buffer(("m",), "int32")):
        i = T.launch_thread("blockIdx.x", m)
        B[i] = A[i] + 1
        C[i] = A[m - 1 - i]

    @T.prim_func
    def negate(A: T.Buffer(("n", 2), "int32")):
        i = T.launch_thread("blockIdx.x", n)
        j = T.launch_thread("threadIdx.x", 2)
        A[i, j] = -A[i, j]
)";
constexpr std::string_view kMatrix = R"(R.Tensor(("n", 2), "int32"))";
constexpr int64_t kRows = 3;

using Values = std::vector<int64_t>;

/// An expression for a matrix, and its elements.
struct Matrix {
  std::string text;
  Values values;
};

class ModelWriter {
 public:
  explicit ModelWriter(uint64_t seed) : choices_(seed) {}

  /// Adds a function that takes a matrix and a tuple of one matrix. Gives the two matrices that it returns.
  std::pair<Values, Values> function(const std::string& name, const Values& x, const Values& y, int depth) {
    Scope scope{fmt::format("\n    @R.function\n    def {0}(x: {1}, p: R.Tuple({1})):\n", name, kMatrix),
                {{"x", {{"x", x}}}, {"p", {{"p[0]", y}}}}};
    for (int count = choices_.between(0, 6); count > 0; --count) binding(scope, depth);
    const Matrix first = any(scope);
    const Matrix second = any(scope);
    text += scope.text + fmt::format("        return ({}, ({},))\n", first.text, second.text);
    return {first.values, second.values};
  }

  std::string text{kLayers};

 private:
  struct Scope {
    std::string text;
    /// The matrices that each name gives.
    std::map<std::string, std::vector<Matrix>> names;
  };

  Matrix any(const Scope& scope) {
    const int position = choices_.between(0, static_cast<int>(scope.names.size()) - 1);
    Matrix matrix = choices_.pick(std::next(scope.names.begin(), position)->second);
    if (choices_.one_in(5)) matrix.text = fmt::format("R.reshape(R.flatten({}), R.shape([n, 2]))", matrix.text);
    if (choices_.one_in(5)) matrix.text = fmt::format("R.match_cast({}, {})", matrix.text, kMatrix);
    return matrix;
  }

  Matrix mix(const Matrix& a, const Matrix& b) {
    const int c = choices_.between(0, 9);
    Matrix result{
        fmt::format("R.call_tir(cls.mix, ({}, {}, R.const({}, 'int32')), out_ty={})", a.text, b.text, c, kMatrix)};
    for (size_t i = 0; i < a.values.size(); ++i)
      result.values.push_back(((a.values[i] * 3 + b.values.rbegin()[static_cast<int>(i)] + c) % 1009 + 1009) % 1009);
    return result;
  }

  void binding(Scope& scope, int depth) {
    // The reader makes up names such as these too.
    const auto name = choices_.pick<std::string>({"x", "y", "y_0", "y_1", "y_4", "y_y", "p_0", "output", "output_1"});
    const Matrix a = any(scope);
    const Matrix b = any(scope);
    const auto bind = [&](const std::string& value, std::vector<Matrix> matrices) {
      scope.text += fmt::format("        {} = {}\n", name, value);
      scope.names[name] = std::move(matrices);
    };
    const int kind = choices_.weighted({3, 2, 2, 2, depth < 2 ? 2 : 0});
    if (kind == 0) {
      const Matrix mixed = mix(a, b);
      bind(mixed.text, {{name, mixed.values}});
    } else if (kind == 1) {
      Matrix mixed = mix(a, b);
      for (int64_t& value : mixed.values) value = -value;
      bind(fmt::format("R.call_tir_inplace(cls.negate, ({},), [0], {})", mixed.text, kMatrix), {{name, mixed.values}});
    } else if (kind == 2) {
      Values next = a.values;
      for (int64_t& value : next) ++value;
      bind(fmt::format("R.call_tir(cls.both, (R.flatten({0}),), out_ty=[{1}, {1}])", a.text,
                       "R.Tensor((n * 2,), 'int32')"),
           {{fmt::format("R.reshape({}[0], (n, 2))", name), next},
            {fmt::format("R.reshape({}[1], (n, 2))", name), {a.values.rbegin(), a.values.rend()}}});
    } else if (kind == 3) {
      bind(fmt::format("(({}, R.const(1)), {})", a.text, b.text),
           {{name + "[0][0]", a.values}, {name + "[1]", b.values}});
    } else {
      const std::string callee = fmt::format("group{}", ++groups_);
      const auto [first, second] = function(callee, a.values, b.values, depth + 1);
      bind(fmt::format("cls.{}({}, ({},))", callee, a.text, b.text),
           {{name + "[0]", first}, {name + "[1][0]", second}});
    }
  }

  random::Choices choices_;
  int groups_ = 0;
};

Values values_of(const runtime::Tensor& tensor) {
  Values values;
  for (size_t i = 0; i < tensor.size(); ++i) values.push_back(tensor.get(i).to_integer());
  return values;
}

TEST(RandomModels, GiveWhatTheirBindingsSay) {
  // The made-up inputs are the same for every function with these parameters.
  ModelWriter first(0);
  first.function("main", Values(2 * kRows), Values(2 * kRows), 0);
  const random::SmallRun inputs(first_function(first.text), kRows);
  for (uint64_t seed = 0; seed < 200 && !HasFailure(); ++seed) {
    ModelWriter writer(seed);
    const auto expected = writer.function("main", values_of(inputs.tensors[0]), values_of(inputs.tensors[1]), 0);
    SCOPED_TRACE(writer.text);
    const ir::Function model = first_function(writer.text);
    const codegen::Options options{.level = static_cast<int>(seed % 3)};
    ir::Diagnostics diagnostics;
    for (const ir::Function& function : {model, codegen::advance_to("final", model, {options, diagnostics})}) {
      const random::SmallRun run(function, kRows);
      EXPECT_FALSE(run.outcome.failed());
      EXPECT_EQ(std::pair(values_of(run.tensors.at(2)), values_of(run.tensors.at(3))), expected);
    }
    // `check` finds a layer's result by its name, and `--out` finds a result of the model so.
    const runtime::FunctionPlan plan = codegen::generate(model, {options, diagnostics}).program.plan.functions[0];
    EXPECT_EQ(plan.params.at(2).name + " " + plan.params.at(3).name, "output output_1");
    std::set<std::string> names{"x", "p_0", "output", "output_1"};
    for (const ir::Stmt& stmt : model.body) {
      const auto* alloc = stmt->as<ir::Alloc>();
      EXPECT_TRUE(alloc == nullptr || names.insert(alloc->memory->name).second) << alloc->memory->name;
    }
  }
}

}  // namespace
}  // namespace tir2cl::fuzz
