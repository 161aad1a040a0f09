#pragma once

#include <memory>
#include <memory_resource>

#include "frontend/syntax/lexer.h"

namespace tir2cl::frontend {

/// Where Nodes live.
using Arena = std::pmr::monotonic_buffer_resource;

/// Runs the generated parser on logical lines. The only user of ANTLR's interface.
class LineParser {
 public:
  explicit LineParser(Arena& arena);
  ~LineParser();

  /// The statements of one line. A compound one has a body only if that is on the same line. Throws ProgramError.
  std::vector<Statement> parse(const std::vector<Token>& tokens);

 private:
  class Engine;
  std::unique_ptr<Engine> engine_;
  Arena& arena_;
};

}  // namespace tir2cl::frontend
