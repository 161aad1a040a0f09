// The Relax reader and the linker. Every error must have a line. A model that is accepted must be refused by a pass,
// or compile to a plan that reads back.
#include "codegen/pipeline.h"
#include "frontend/frontend.h"
#include "tests/fuzz/fuzzing.h"

void tir2cl::fuzz::relax(std::string_view bytes) {
  ir::Diagnostics diagnostics;
  const std::vector<ir::Function> functions = frontend::parse(bytes, diagnostics);
  for (const ir::Diagnostic& each : diagnostics) {
    require(each.location.line != 0 || bytes.find("def ") == std::string_view::npos,
            "this message has no line: " + each.text);
    // That is the verifier's wording, so the linker has made wrong IR.
    require(each.text.find("cannot make a `") == std::string::npos, each.text);
  }
  if (functions.empty()) throw InputError("the text has no valid function");
  const codegen::Options options{.target = {.fp64 = true}, .level = static_cast<int>(bytes.size() % 3)};
  const runtime::Plan plan = codegen::generate(functions.back(), {options, diagnostics}).program.plan;
  require(must_accept([&] { return runtime::parse_plan(to_json(plan)); }) == plan, "the plan reads back differently");
}
