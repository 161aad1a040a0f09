#pragma once

#include <array>
#include <string>

#include "frontend/syntax/syntax.h"

namespace tir2cl::frontend {

struct Token {
  Symbol symbol = Symbol::None;
  /// For Symbol::Update, the operator before the `=`.
  Symbol updated_by = Symbol::None;
  Location location;
  std::string_view text;
};

/// The width of a line's indentation with a tab stop every 4 columns, and every 8.
using Indent = std::array<uint32_t, 2>;
Indent measure_indent(std::string_view line);

constexpr bool is_name_byte(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_' || (c & 0x80) != 0;
}

/// The one or three quotes with which a string opens at `start`.
std::string_view opening_quote(std::string_view text, size_t start);

/// What a string token stands for.
std::string string_value(std::string_view token);

/// Cuts Python text into logical lines of tokens.
class Lexer {
 public:
  Lexer(std::string_view text, uint32_t first_line) : text_(text), line_(first_line) {}

  /// Reads the next line that is not blank; false at the end. After a ProgramError it can go on with a later line.
  bool next_line();

  /// The line's tokens. Its brackets match, and are within the limit on nesting.
  const std::vector<Token>& tokens() const { return tokens_; }
  Indent indent() const { return indent_; }

 private:
  bool skip_space();
  void start_line();
  void read_token();
  Symbol read_name();
  Symbol read_number();
  Symbol read_string();
  Symbol read_operator();
  void track_bracket(const Token& token);
  bool follows_operand() const;
  bool starts_next_statement() const;
  char peek(size_t ahead = 0) const { return position_ + ahead < text_.size() ? text_[position_ + ahead] : '\0'; }
  Location here(size_t length) const;
  [[noreturn]] void fail(Location location, const std::string& text, const std::string& help = {});
  ProgramError unclosed_bracket() const;

  std::string_view text_;
  size_t position_ = 0;
  size_t line_start_ = 0;
  uint32_t line_;
  Indent indent_{};
  std::vector<Token> tokens_;
  std::vector<Token> open_brackets_;
};

}  // namespace tir2cl::frontend
