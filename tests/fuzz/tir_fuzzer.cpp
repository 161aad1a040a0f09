// Printed TIR. Whatever is accepted must print as text that is accepted too.
#include "frontend/frontend.h"
#include "ir/print/printer.h"
#include "ir/render.h"
#include "tests/fuzz/fuzzing.h"

void tir2cl::fuzz::tir(std::string_view bytes) {
  ir::Diagnostics diagnostics;
  for (const ir::Function& function : frontend::parse(bytes, diagnostics)) {
    ir::Diagnostics again;
    require(frontend::parse(to_string(function), again).size() == 1, "the printed function is refused");
  }
  ir::render(diagnostics, "input", bytes, false);
}
