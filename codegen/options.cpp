#include "codegen/options.h"

#include <algorithm>

namespace tir2cl::codegen {
namespace {

void add(ir::Diagnostics& diagnostics, ir::Diagnostic message) {
  constexpr size_t kRecent = 64;
  const auto repeats = [&](const ir::Diagnostic& old) {
    return old.severity == message.severity && old.location.line == message.location.line &&
           (old.text == message.text ||
            (message.severity == ir::Diagnostic::Warning && old.location.column == message.location.column));
  };
  const auto first = diagnostics.end() - static_cast<ptrdiff_t>(std::min(diagnostics.size(), kRecent));
  if (std::none_of(first, diagnostics.end(), repeats)) diagnostics.push_back(std::move(message));
}

}  // namespace

void Context::warn(ir::Location location, std::string text, std::string help) const {
  add(diagnostics, {ir::Diagnostic::Warning, location, std::move(text), std::move(help)});
}

void Context::explain(ir::Location location, std::string text) const {
  if (options.explain) add(diagnostics, {ir::Diagnostic::Note, location, std::move(text)});
}

}  // namespace tir2cl::codegen
