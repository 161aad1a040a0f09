#include "frontend/syntax/lexer.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <utility>

#include "frontend/limits.h"

namespace tir2cl::frontend {
namespace {

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }
constexpr bool is_quote(char c) { return c == '"' || c == '\''; }

Symbol keyword(std::string_view name) {
  using enum Symbol;
  static constexpr std::pair<std::string_view, Symbol> kKeywords[] = {
      {"and", And},       {"or", Or},         {"not", Not},      {"if", If},       {"elif", Elif},
      {"else", Else},     {"for", For},       {"in", In},        {"while", While}, {"with", With},
      {"as", As},         {"def", Def},       {"pass", Pass},    {"break", Break}, {"continue", Continue},
      {"lambda", Lambda}, {"return", Return}, {"assert", Assert}};
  if (name.size() < 2 || name.size() > 8) return Name;
  for (const auto& [text, symbol] : kKeywords) {
    if (text[0] == name[0] && text == name) return symbol;
  }
  return Name;
}

/// The operator that starts with these two bytes, and its length.
std::pair<Symbol, int> find_operator(char first, char second) {
  using enum Symbol;
  const auto either = [&](char wanted, Symbol pair, Symbol single) {
    return second == wanted ? std::pair(pair, 2) : std::pair(single, 1);
  };
  // clang-format off
  switch (first) {
    case '(': return {LeftParen, 1};
    case ')': return {RightParen, 1};
    case '[': return {LeftBracket, 1};
    case ']': return {RightBracket, 1};
    case '{': return {LeftBrace, 1};
    case '}': return {RightBrace, 1};
    case ',': return {Comma, 1};
    case ':': return {Colon, 1};
    case ';': return {Semicolon, 1};
    case '.': return {Dot, 1};
    case '@': return {At, 1};
    case '+': return {Plus, 1};
    case '%': return {Percent, 1};
    case '&': return {Ampersand, 1};
    case '|': return {Bar, 1};
    case '^': return {Caret, 1};
    case '~': return {Tilde, 1};
    case '-': return either('>', Arrow, Minus);
    case '*': return either('*', Power, Star);
    case '/': return either('/', SlashSlash, Slash);
    case '=': return either('=', Equal, Assign);
    case '!': return either('=', NotEqual, None);
    case '<': return second == '<' ? std::pair(ShiftLeft, 2) : either('=', LessEqual, Less);
    case '>': return second == '>' ? std::pair(ShiftRight, 2) : either('=', GreaterEqual, Greater);
    default: return {None, 1};
  }
  // clang-format on
}

/// The offset just past the string whose quote is at `start`, or npos if it is not closed.
size_t skip_string(std::string_view text, size_t start) {
  const std::string_view quote = opening_quote(text, start);
  for (size_t i = start + quote.size(); i < text.size(); ++i) {
    if (text[i] == '\\') {
      ++i;
    } else if (text[i] == quote[0] && text.substr(i).starts_with(quote)) {
      return i + quote.size();
    } else if (text[i] == '\n' && quote.size() == 1) {
      break;
    }
  }
  return std::string_view::npos;
}

}  // namespace

Indent measure_indent(std::string_view line) {
  Indent indent{};
  for (const char c : line) {
    if (c != ' ' && c != '\t') break;
    indent = c == ' ' ? Indent{indent[0] + 1, indent[1] + 1} : Indent{(indent[0] | 3) + 1, (indent[1] | 7) + 1};
  }
  return indent;
}

std::string_view opening_quote(std::string_view text, size_t start) {
  const bool is_triple = start + 2 < text.size() && text[start + 1] == text[start] && text[start + 2] == text[start];
  return text.substr(start, is_triple ? 3 : 1);
}

std::string string_value(std::string_view token) {
  const size_t start = token.find_first_of("\"'");
  const size_t quote = opening_quote(token, start).size();
  const std::string_view inside = token.substr(start + quote, token.size() - start - 2 * quote);
  std::string value;
  for (size_t i = 0; i < inside.size(); ++i) {
    char c = inside[i];
    if (c == '\\' && i + 1 < inside.size()) {
      c = inside[++i];
      if (uint8_t code = 0; c == 'x' && i + 2 < inside.size()) {
        std::from_chars(&inside[i + 1], &inside[i + 1] + 2, code, 16);
        c = static_cast<char>(code);
        i += 2;
      } else if (c == 'n' || c == 't' || c == 'r') {
        c = c == 'n' ? '\n' : c == 't' ? '\t' : '\r';
      } else if (c != '\\' && c != '"' && c != '\'') {
        // TVM prints no other escape, and one in a message is clearest as it was written.
        value += '\\';
      }
    }
    value += c;
  }
  return value;
}

bool Lexer::next_line() {
  tokens_.clear();
  open_brackets_.clear();
  while (skip_space()) {
    if (tokens_.empty()) indent_ = measure_indent(text_.substr(line_start_));
    read_token();
  }
  if (!open_brackets_.empty()) throw unclosed_bracket();
  return !tokens_.empty();
}

/// Moves to the next token; false if the logical line ends first.
bool Lexer::skip_space() {
  while (position_ < text_.size()) {
    const char c = text_[position_];
    if (c == ' ' || c == '\t') {
      ++position_;
    } else if (c == '#') {
      position_ = std::min(text_.find('\n', position_), text_.size());
    } else if (c == '\n') {
      start_line();
      if (open_brackets_.empty() ? !tokens_.empty() : starts_next_statement()) return false;
    } else if (c == '\\') {
      const size_t next = text_.find_first_not_of(" \t", position_ + 1);
      if (next == std::string_view::npos || text_[next] != '\n') return true;
      position_ = next;
      start_line();
    } else {
      return true;
    }
  }
  return false;
}

void Lexer::start_line() {
  line_start_ = ++position_;
  ++line_;
}

bool Lexer::follows_operand() const {
  if (tokens_.empty()) return false;
  const Symbol last = tokens_.back().symbol;
  return last <= Symbol::String || last == Symbol::RightParen || last == Symbol::RightBracket ||
         last == Symbol::RightBrace;
}

/// Whether the line that starts here cannot continue the open brackets, so that one of them was never closed.
bool Lexer::starts_next_statement() const {
  std::string_view line = text_.substr(position_);
  if (!follows_operand() || measure_indent(line)[0] > indent_[0]) return false;
  line.remove_prefix(std::min(line.find_first_not_of(" \t"), line.size()));
  const std::string_view word(line.begin(), std::find_if_not(line.begin(), line.end(), is_name_byte));
  const Symbol symbol = keyword(word);
  return !word.empty() && symbol != Symbol::And && symbol != Symbol::Or && symbol != Symbol::If &&
         symbol != Symbol::Else;
}

void Lexer::read_token() {
  const size_t start = position_;
  Token token{.location = here(0)};
  const char c = peek();
  if (is_digit(c) || (c == '.' && is_digit(peek(1)))) {
    token.symbol = read_number();
  } else if (is_name_byte(c)) {
    token.symbol = read_name();
  } else if (is_quote(c)) {
    token.symbol = read_string();
  } else {
    token.symbol = read_operator();
    if (token.symbol >= Symbol::Plus && token.symbol <= Symbol::Caret && peek() == '=') {
      token.updated_by = std::exchange(token.symbol, Symbol::Update);
      ++position_;
    }
  }
  token.text = text_.substr(start, position_ - start);
  token.location.length = token.text.size();
  if (token.symbol >= Symbol::LeftParen && token.symbol <= Symbol::RightBrace) track_bracket(token);
  if (tokens_.size() == kMaxStatementTokens) {
    fail(tokens_[0].location, fmt::format("this statement is too long: the limit is {} tokens", kMaxStatementTokens));
  }
  tokens_.push_back(token);
}

Symbol Lexer::read_name() {
  const size_t start = position_;
  while (is_name_byte(peek())) {
    // U+2000 to U+2FFF hold the quotes, dashes and invisible marks that word processors put in.
    if (peek() == '\xE2') {
      fail(here(3), fmt::format("the character `{}` is not Python", text_.substr(position_, 3)),
           "retype it as a plain quote, dash or space");
    }
    ++position_;
  }
  const std::string_view name = text_.substr(start, position_ - start);
  if (is_quote(peek()) && (name == "r" || name == "b")) return read_string();
  // TVM prints a tensor's name even if it is a keyword, so a word is one only where it can be.
  const Symbol symbol = keyword(name);
  if (symbol == Symbol::Lambda) return peek() == ' ' && is_name_byte(peek(1)) ? symbol : Symbol::Name;
  if (symbol == Symbol::In || symbol == Symbol::As) return follows_operand() ? symbol : Symbol::Name;
  return symbol != Symbol::Name && !tokens_.empty() && tokens_.back().symbol == Symbol::Dot ? Symbol::Name : symbol;
}

/// Takes all that could belong to a number. Whoever needs its value checks its form.
Symbol Lexer::read_number() {
  const bool is_decimal = peek() != '0' || (peek(1) | ' ') != 'x';
  Symbol symbol = Symbol::Integer;
  for (char c = peek(); is_name_byte(c) || c == '.'; c = peek()) {
    const bool is_exponent = is_decimal && (c == 'e' || c == 'E');
    if (c == '.' || is_exponent) symbol = Symbol::Float;
    position_ += is_exponent && (peek(1) == '+' || peek(1) == '-') ? 2 : 1;
  }
  return symbol;
}

Symbol Lexer::read_string() {
  const size_t end = skip_string(text_, position_);
  if (end == std::string_view::npos) fail(here(1), "this string is never closed");
  while (position_ < end) {
    if (peek() == '\n') {
      start_line();
    } else {
      ++position_;
    }
  }
  return Symbol::String;
}

Symbol Lexer::read_operator() {
  // Python's `...` is a value, as `None` is.
  if (peek() == '.' && peek(1) == '.' && peek(2) == '.') {
    position_ += 3;
    return Symbol::Name;
  }
  const char c = peek();
  const auto [symbol, length] = find_operator(c, peek(1));
  if (symbol == Symbol::None) {
    fail(here(1),
         c > ' ' && c <= '~' ? fmt::format("unexpected character `{}`", c)
                             : fmt::format("unexpected byte {:#04x}", static_cast<uint8_t>(c)),
         c == '!'   ? "Python writes `not`"
         : c == '?' ? "write `T.if_then_else(condition, a, b)`"
                    : "");
  }
  position_ += length;
  return symbol;
}

void Lexer::track_bracket(const Token& token) {
  constexpr std::string_view kOpening = "([{";
  constexpr std::string_view kClosing = ")]}";
  const size_t kind = kClosing.find(token.text[0]);
  if (kind == std::string_view::npos) {
    if (open_brackets_.size() == kMaxBracketDepth) {
      fail(token.location, fmt::format("brackets are nested too deeply: the limit is {}", kMaxBracketDepth));
    }
    open_brackets_.push_back(token);
  } else if (open_brackets_.empty()) {
    fail(token.location, fmt::format("this `{}` closes no bracket", token.text));
  } else if (const Token& open = open_brackets_.back(); open.text[0] != kOpening[kind]) {
    fail(token.location, fmt::format("found `{}`, but the bracket `{}` at {}:{} is still open", token.text, open.text,
                                     open.location.line, open.location.column));
  } else {
    open_brackets_.pop_back();
  }
}

Location Lexer::here(size_t length) const {
  return {line_, static_cast<uint32_t>(position_ - line_start_ + 1), static_cast<uint32_t>(length)};
}

void Lexer::fail(Location location, const std::string& text, const std::string& help) {
  position_ = std::min(text_.find('\n', position_), text_.size());
  throw ProgramError(location, text, help);
}

ProgramError Lexer::unclosed_bracket() const {
  const Token& open = open_brackets_.back();
  return {open.location, fmt::format("this bracket `{}` is never closed", open.text)};
}

}  // namespace tir2cl::frontend
