#include "tests/graph/graphs.h"

#include "frontend/frontend.h"
#include "graph/agreement.h"
#include "graph/print.h"
#include "graph/raise/raise.h"
#include "graph/verify.h"

namespace tir2cl::testing {

ir::Function parsed(const std::string& text) {
  ir::Diagnostics diagnostics;
  const std::vector<ir::Function> functions = frontend::parse(text, diagnostics);
  if (functions.size() != 1) throw InputError(diagnostics.empty() ? "no function" : diagnostics[0].text + "\n" + text);
  return functions[0];
}

ir::Function parsed(const std::string& signature, const std::string& body) {
  return parsed("@T.prim_func\ndef main(" + signature + "):" + body + "\n");
}

::testing::AssertionResult agrees(const graph::Graph& graph, const ir::Function& function) {
  graph::verify(graph);
  for (const int64_t size : {0, 1, 8, 37}) {
    const verify::ExactResult result = graph::agreement(graph, function, {size, 3}, {.threads = 1});
    if (result.verdict == verify::ExactResult::Same) continue;
    return ::testing::AssertionFailure() << "not the same at size " << size << ": " << result.reason << "\n"
                                         << graph::to_string(graph);
  }
  return ::testing::AssertionSuccess();
}

std::string outline(const graph::Graph& graph) {
  std::string text = "\n";
  for (const graph::Node& node : graph.nodes) {
    const auto* opaque = std::get_if<graph::Opaque>(&node);
    if (opaque != nullptr && !opaque->reason.empty()) text += "opaque: " + opaque->reason + "\n";
    if (const auto* stage = std::get_if<graph::Stage>(&node)) text += graph::to_string(*stage);
  }
  return text;
}

std::string raised(const std::string& signature, const std::string& body) {
  const ir::Function function = parsed(signature, body);
  const graph::Graph graph = graph::raise(function);
  EXPECT_TRUE(agrees(graph, function));
  return outline(graph);
}

}  // namespace tir2cl::testing
