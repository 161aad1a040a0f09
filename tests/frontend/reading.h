#pragma once

#include <gmock/gmock.h>

#include <string>
#include <vector>

#include "frontend/frontend.h"
#include "ir/print/printer.h"

namespace tir2cl::testing {

/// What the front end makes of a text.
struct Reading {
  explicit Reading(const std::string& text) : functions(frontend::parse(text, diagnostics)) {}

  std::string printed() const {
    std::string text;
    for (const ir::Function& function : functions) text += to_string(function);
    return text;
  }

  /// As in `4: error: text; help`.
  std::vector<std::string> messages() const {
    std::vector<std::string> lines;
    lines.reserve(diagnostics.size());
    for (const ir::Diagnostic& one : diagnostics) {
      lines.push_back(std::to_string(one.location.line) +
                      (one.severity == ir::Diagnostic::Error ? ": error: " : ": warning: ") + one.text +
                      (one.help.empty() ? "" : "; " + one.help));
    }
    return lines;
  }

  ir::Diagnostics diagnostics;
  std::vector<ir::Function> functions;
};

/// The text as the printer gives it. Also checks that it has no faults, and that the printed text reads the same.
inline std::string reprint(const std::string& text) {
  const Reading first(text);
  EXPECT_THAT(first.messages(), ::testing::IsEmpty());
  const Reading second(first.printed());
  EXPECT_THAT(second.messages(), ::testing::IsEmpty()) << first.printed();
  EXPECT_EQ(second.printed(), first.printed());
  return first.printed();
}

/// A function whose fourth line starts `body`, under 8 threads `tx`.
inline std::string kernel(const std::string& body) {
  return "@T.prim_func\ndef main(A: T.Buffer((64,), \"float32\"), N: T.Buffer((64,), \"int32\")):\n"
         "    tx = T.launch_thread(\"threadIdx.x\", 8)\n    " +
         body + "\n";
}

/// Matches a text that holds all of the parts.
template <class... Parts>
auto holds(const Parts&... parts) {
  return ::testing::AllOf(::testing::HasSubstr(parts)...);
}

}  // namespace tir2cl::testing
