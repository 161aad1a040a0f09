#include "frontend/syntax/layout.h"

#include <fmt/core.h>

#include <algorithm>

#include "frontend/limits.h"

namespace tir2cl::frontend {
namespace {

struct Line {
  Indent indent;
  std::vector<Statement> statements;

  Location location() const { return statements[0].location; }
  bool opens_block() const { return statements[0].is_compound() && statements[0].body.empty(); }
};

/// Each line's depth under one width of tab, or why there is none.
struct Nesting {
  std::vector<size_t> depths;
  std::optional<ProgramError> fault;
};

void check_depth(size_t depth, Location location) {
  if (depth <= kMaxBlockDepth) return;
  throw ProgramError(location, fmt::format("blocks are nested too deeply: the limit is {}", kMaxBlockDepth));
}

ProgramError missing_block(const Line& line) {
  return {line.location(), "expected an indented block after this line",
          "if the indentation was lost in copying, save the text straight to a file"};
}

Nesting nest(const std::vector<Line>& lines, size_t tab_choice) {
  Nesting nesting{.depths = {0}};
  std::vector<uint32_t> open = {lines[0].indent[tab_choice]};
  for (size_t i = 1; i < lines.size() && !nesting.fault; ++i) {
    const uint32_t indent = lines[i].indent[tab_choice];
    if (lines[i - 1].opens_block()) {
      if (indent <= open.back()) nesting.fault = missing_block(lines[i - 1]);
      open.push_back(indent);
    } else if (indent > open.back()) {
      nesting.fault.emplace(lines[i].location(), "this line is indented, but the line before it opens no block");
    } else {
      while (open.size() > 1 && indent < open.back()) open.pop_back();
      if (indent != open.back() || open.size() == 1) {
        nesting.fault.emplace(lines[i].location(), "this line's indentation matches no enclosing block");
      }
    }
    nesting.depths.push_back(open.size() - 1);
  }
  if (!nesting.fault && lines.back().opens_block()) nesting.fault = missing_block(lines.back());
  return nesting;
}

/// Editors that mix tabs and spaces set a stop every 4 columns or every 8. Takes whichever makes sense of the text.
std::vector<size_t> find_depths(const std::vector<Line>& lines) {
  Nesting narrow = nest(lines, 0);
  Nesting wide = nest(lines, 1);
  if (narrow.fault && wide.fault) throw ProgramError(*narrow.fault);
  if (narrow.fault) return std::move(wide.depths);
  if (!wide.fault && narrow.depths != wide.depths) {
    const auto line = std::ranges::mismatch(narrow.depths, wide.depths).in1 - narrow.depths.begin();
    throw ProgramError(lines[line].location(), "the block that this line is in depends on the width of a tab",
                       "indent with spaces only, or with tabs only");
  }
  return std::move(narrow.depths);
}

/// Adds a statement to a block, or to the `if` that it continues. Gives its new place.
Statement& attach(std::vector<Statement>& block, Statement statement, size_t& depth) {
  if (statement.kind != Statement::Elif && statement.kind != Statement::Else) {
    return block.emplace_back(std::move(statement));
  }
  Statement* last = block.empty() ? nullptr : &block.back();
  while (last != nullptr && !last->otherwise.empty()) {
    last = &last->otherwise[0];
    ++depth;
  }
  if (last == nullptr || (last->kind != Statement::If && last->kind != Statement::Elif)) {
    throw ProgramError(statement.location, "this branch has no `if` before it");
  }
  return last->otherwise.emplace_back(std::move(statement));
}

Statement build_tree(std::vector<Line>& lines) {
  const std::vector<size_t> depths = find_depths(lines);
  std::vector<Statement> top;
  // Each open block, with its depth in the tree, which an `elif` adds to.
  std::vector<std::pair<std::vector<Statement>*, size_t>> open = {{&top, 0}};
  for (size_t i = 0; i < lines.size(); ++i) {
    open.resize(depths[i] + 1);
    auto [block, depth] = open.back();
    for (Statement& statement : lines[i].statements) {
      Statement& placed = attach(*block, std::move(statement), depth);
      check_depth(depth, placed.location);
      if (placed.is_compound()) open.emplace_back(&placed.body, depth + 1);
    }
  }
  return std::move(top[0]);
}

}  // namespace

std::optional<Statement> parse_function(std::string_view text, uint32_t first_line, Arena& arena,
                                        ir::Diagnostics& diagnostics) {
  Lexer lexer(text, first_line);
  LineParser parser(arena);
  std::vector<Line> lines;
  for (size_t errors = 0; errors < kMaxErrorsPerFunction;) {
    try {
      if (lexer.next_line()) {
        std::vector<Statement> statements = parser.parse(lexer.tokens());
        if (lines.empty() && statements[0].kind == Statement::Decorator) continue;
        lines.push_back({lexer.indent(), std::move(statements)});
        continue;
      }
      if (errors > 0) break;
      errors = kMaxErrorsPerFunction;
      if (lines.empty() || lines[0].statements[0].kind != Statement::Def) {
        throw ProgramError({first_line, 1, 1}, "expected `def` after this decorator",
                           "if each line starts with a time, a number or a `>`, remove those");
      }
      return build_tree(lines);
    } catch (const ProgramError& error) {
      diagnostics.push_back(error.diagnostic);
      ++errors;
    }
  }
  return std::nullopt;
}

const Node& parse_expression(std::string_view text, Location location, Arena& arena) {
  try {
    Lexer lexer(text, location.line);
    if (lexer.next_line()) {
      std::vector<Token> tokens = lexer.tokens();
      for (Token& token : tokens) token.location = location;
      const std::vector<Statement> statements = LineParser(arena).parse(tokens);
      if (statements.size() == 1 && statements[0].kind == Statement::Expression && !lexer.next_line()) {
        return *statements[0].value;
      }
    }
  } catch (const ProgramError& error) {
    throw ProgramError(location, error.diagnostic.text);
  }
  throw ProgramError(location, "expected an expression here");
}

}  // namespace tir2cl::frontend
