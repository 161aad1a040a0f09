#include "runtime/c_string.h"

#include <fmt/core.h>

namespace tir2cl::runtime {

std::string c_string(std::string_view text) {
  std::string literal = "\"";
  for (const char c : text) {
    // Two question marks would start a trigraph.
    if (c == '"' || c == '\\' || (c == '?' && literal.back() == '?')) {
      literal += {'\\', c};
    } else if (c == '\n') {
      literal += "\\n";
    } else if (c >= ' ' && c <= '~') {
      literal += c;
    } else {
      literal += fmt::format("\\{:03o}", static_cast<unsigned char>(c));
    }
  }
  return literal + '"';
}

}  // namespace tir2cl::runtime
