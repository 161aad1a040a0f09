#include <gmock/gmock.h>

#include "graph/raise/raise.h"
#include "graph/rewrite/inline.h"
#include "graph/rewrite/split_reduction.h"
#include "tests/graph/graphs.h"

namespace tir2cl::testing {
namespace {

constexpr const char* kVectors = "A: T.Buffer((8,)), B: T.Buffer((8,))";

/// Unscheduled TensorIR with the temporary `P`, from loop nests of one statement each.
ir::Function with_temporary(const std::string& shape, const std::vector<std::string>& nests) {
  std::string body = "\n    with T.block('root'):\n        P = T.alloc_buffer(" + shape + ")";
  for (const std::string& nest : nests) body += "\n        " + nest;
  return parsed(kVectors, body);
}

/// The outline after inlining every temporary, or nothing if one cannot be.
std::optional<std::string> inlined(const ir::Function& function) {
  std::optional<graph::Graph> graph = graph::raise(function);
  for (const ir::Memory& temporary : graph::temporaries(*graph)) {
    if (!(graph = graph::inline_producer(*graph, temporary))) return std::nullopt;
    EXPECT_TRUE(agrees(*graph, function));
  }
  EXPECT_TRUE(graph::temporaries(*graph).empty());
  return outline(*graph);
}

TEST(Inline, PaddingMovesIntoTheSum) {
  EXPECT_EQ(inlined(with_temporary("(10,)", {"for i in range(10): P[i] = T.if_then_else(1 <= i < 9, A[i - 1], 0.0)",
                                             "for i, r in T.grid(8, 3): B[i] = B[i] + P[i + r]"})),
            R"(
stage B(i: 8):
  total = sum(ri: 3) of A[i + ri - 1] where i + ri >= 1 and i + ri < 9
  B[i] = B[i] + total
)");
}

TEST(Inline, AReadOutsideTheTemporaryStaysZero) {
  EXPECT_EQ(
      inlined(with_temporary("(6,)", {"for i in range(6): P[i] = T.exp(A[i])", "for i in range(8): B[i] = P[i - 1]"})),
      R"(
stage B(i: 8):
  B[i] = T.if_then_else(i >= 1 and i < 7, T.exp(A[i - 1]), T.float32(0.0))
)");
}

ir::Function softmax() {
  return parsed("size: T.int32, A: T.Buffer((2, size)), B: T.Buffer((2, size))", R"(
    peak = T.alloc_buffer((2,))
    power = T.alloc_buffer((2, size))
    mass = T.alloc_buffer((2,))
    for i, k in T.grid(2, size):
        with T.block("peak"):
            vi, vk = T.axis.remap("SR", [i, k])
            with T.init():
                peak[vi] = T.float32("-inf")
            peak[vi] = T.max(peak[vi], A[vi, vk])
    for i, j in T.grid(2, size):
        power[i, j] = T.exp(A[i, j] - peak[i])
    for i, k in T.grid(2, size):
        with T.block("mass"):
            vi, vk = T.axis.remap("SR", [i, k])
            with T.init():
                mass[vi] = T.float32(0)
            mass[vi] = mass[vi] + power[vi, vk]
    for i, j in T.grid(2, size):
        B[i, j] = power[i, j] / mass[i])");
}

TEST(Inline, ASoftmaxBecomesOneStage) {
  EXPECT_EQ(inlined(softmax()), R"(
stage B(m: 2, n: size):
  highest = max(k: size) of A[m, k]
  total = sum(k_1: size) of T.exp(A[m, k_1] - highest)
  B[m, n] = T.exp(A[m, n] - highest) / total
)");
}

TEST(Inline, IsRefusedWhereItWouldChangeTheResult) {
  const std::string produce = "for i in range(8): P[i] = A[7 - i]";
  const std::string consume = "for i in range(8): B[i] = P[i]";
  EXPECT_NE(inlined(with_temporary("(8,)", {produce, consume})), std::nullopt);
  for (const std::vector<std::string>& nests : std::vector<std::vector<std::string>>{
           {produce, "for i in range(8): A[i] = 1.0", consume},
           {produce, "for i in range(8): A[i] = P[i]"},
           {produce, "for i in range(4): P[i] = A[i]", consume},
           {produce, "for i in range(1, 8): B[i] = B[i - 1] * P[i]"},
           {"for i in range(8): P[i] = 0.0; P[i] = P[i] + A[i] * A[0]; A[i] = 2.0", consume},
       }) {
    EXPECT_EQ(inlined(with_temporary("(8,)", nests)), std::nullopt) << nests[1];
  }
}

TEST(SplitReduction, KeepsTheFormulaWhateverThePartsLeaveOver) {
  const ir::Function function = softmax();
  graph::Graph whole = graph::raise(function);
  for (const ir::Memory& temporary : graph::temporaries(whole))
    whole = graph::inline_producer(whole, temporary).value_or(whole);
  const graph::Stage stage = std::get<graph::Stage>(whole.nodes.back());
  whole.nodes.pop_back();
  for (const size_t reduction : {0, 1}) {
    const auto split = graph::split_reduction(stage, reduction, 0, 5);
    if (!split) FAIL();
    EXPECT_EQ(split->partial.axes.size(), 2);
    graph::Graph graph = whole;
    std::ranges::copy(split->nodes(), std::back_inserter(graph.nodes));
    EXPECT_TRUE(agrees(graph, function));
  }
}

TEST(SplitReduction, GivesEachPartARunOfTheAxis) {
  const ir::Function function = with_temporary("(1,)", {"for k in range(8): B[0] = B[0] + A[k]"});
  graph::Graph graph = graph::raise(function);
  const graph::Stage stage = std::get<graph::Stage>(graph.nodes.back());
  EXPECT_FALSE(graph::split_reduction(stage, 0, 0, 9));
  const auto split = graph::split_reduction(stage, 0, 0, 3);
  if (!split) FAIL();
  graph.nodes = split->nodes();
  EXPECT_TRUE(agrees(graph, function));
  EXPECT_EQ(outline(graph), R"(
stage B_partial(part: 3):
  total = sum(k: 3) of A[part * 3 + k] where part * 3 + k < 8
  B_partial[part] = total
stage B():
  total = sum(part: 3) of B_partial[part]
  B[0] = B[0] + total
)");
}

}  // namespace
}  // namespace tir2cl::testing
