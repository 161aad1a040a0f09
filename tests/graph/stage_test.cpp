#include <gmock/gmock.h>

#include "graph/print.h"
#include "graph/raise/raise.h"
#include "graph/verify.h"
#include "ir/build.h"
#include "tests/graph/graphs.h"

namespace tir2cl::testing {
namespace {

graph::Graph row_sums(const std::string& input, const std::string& type, int columns) {
  const std::string count = std::to_string(columns);
  return graph::raise(
      parsed(input + ": T.Buffer((4, " + count + "), '" + type + "'), B: T.Buffer((4,), '" + type + "')",
             "\n    i = T.launch_thread('threadIdx.x', 4)\n    for k in range(8): B[i] = B[i] + " + input + "[i, k]"));
}

graph::Stage& stage_of(graph::Graph& graph) { return std::get<graph::Stage>(graph.nodes.back()); }

TEST(Text, ShowsTheHostAndTheStages) {
  const ir::Function function = parsed("image: T.handle, scale: T.float32, mode: T.int32, B: T.Buffer((2, 3, 4))", R"(
    I = T.match_buffer(image, (2, 3, 4), scope="global.texture")
    if mode > 0:
        with T.launch_thread("threadIdx.x", 6) as t:
            B[t // 3, t % 3, 0:4] = T.texture2d_load(I.data, t % 3, t // 3, T.Ramp(0, 1, 4)) * scale
    else:
        with T.launch_thread("threadIdx.x", 6) as t:
            B[0, 0, 0] = T.Cast("float32", t))");
  EXPECT_EQ(graph::to_string(graph::raise(function)), R"(graph main:
  parameter image: float32[2, 3, 4] texture of (3, 2, 1) x 4
  parameter scale: float32
  parameter mode: int32
  parameter B: float32[2, 3, 4] global
  if mode > 0:
    stage B(b: 2, m: 3, n: 4):
      B[b, m, n] = image[m, b, 0, n] * scale
  else:
    opaque () -> (B), since several work-items or lanes may store different values to one element
)");
}

TEST(Text, TheCanonicalFormIgnoresNamesAlone) {
  const auto text_of = [](graph::Graph graph) { return graph::canonical_text(stage_of(graph)); };
  const std::string text = text_of(row_sums("A", "float32", 8));
  EXPECT_EQ(text, text_of(row_sums("other", "float32", 8)));
  EXPECT_NE(text, text_of(row_sums("A", "float16", 8)));
  EXPECT_NE(text, text_of(row_sums("A", "float32", 9)));
}

TEST(Verifier, NamesTheRuleThatAStageBreaks) {
  using graph::Stage;
  const std::vector<std::pair<void (*)(Stage&), std::string>> faults{
      {[](Stage& stage) { stage.outputs.clear(); }, "has no output"},
      {[](Stage& stage) { stage.reductions[0].axes[0].extent = ir::ref(stage.axes[0].var); }, "depends on an axis"},
      {[](Stage& stage) { stage.reductions[0].axes[0].var = stage.axes[0].var; }, "defines a variable twice"},
      {[](Stage& stage) { stage.reductions[0].terms[0] = ir::int32(1); }, "differ in type"},
      {[](Stage& stage) { stage.reductions[0].terms[0] = ir::read(stage.outputs[0].tensor, ir::int32(0)); },
       "reads a tensor that it writes"},
      {[](Stage& stage) { stage.outputs[0].value = ir::broadcast(stage.outputs[0].value, 4); }, "holds a vector"},
      {[](Stage& stage) { stage.outputs[0].value = stage.reductions[0].terms[0]; }, "outside the scope"},
  };
  for (const auto& [spoil, message] : faults) {
    graph::Graph graph = row_sums("A", "float32", 8);
    graph::verify(graph);
    spoil(stage_of(graph));
    EXPECT_THAT([&] { graph::verify(graph); },
                ::testing::ThrowsMessage<ir::ProgramError>(::testing::HasSubstr(message)));
  }
}

}  // namespace
}  // namespace tir2cl::testing
