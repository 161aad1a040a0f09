#include "tests/fuzz/mutate.h"

#include <algorithm>
#include <cctype>
#include <random>
#include <vector>

namespace tir2cl::fuzz {
namespace {

using Words = std::vector<std::string_view>;

/// Any word of a family can stand for another without breaking the syntax.
const std::vector<Words> kFamilies{
    {" + ", " - ", " * ", " // ", " % "},
    {" < ", " <= ", " > ", " >= ", " == ", " != "},
    {" and ", " or "},
    {"T.min(", "T.max(", "T.truncmod(", "T.shift_left(", "T.shift_right(", "T.bitwise_and("},
    {"T.Select(", "T.if_then_else("},
    {" range(", " T.unroll(", " T.vectorized("},
    {"\"local\"", "\"shared\"", "\"global\"", "\"global.texture\""},
    {"\"threadIdx.x\"", "\"threadIdx.y\"", "\"blockIdx.x\"", "\"blockIdx.z\"", "\"vthread\""},
    {"float32", "float16", "int32", "int64", "uint8", "int8", "uint32", "bool"},
    {"R.flatten(", "R.squeeze(", "R.shape_of(", "R.to_vdevice(", "R.tuple(", "R.prim_value("},
    {"R.Tensor(", "R.Shape(", "R.Tuple(", "R.Prim("},
    {"true", "false", "null"},
    {"\"buffer\"", "\"image2d\"", "\"image2d_array\"", "\"scalar\""},
    {"\"read\"", "\"write\"", "\"read_write\"", "\"none\""},
    {"\"add\"", "\"sub\"", "\"mul\"", "\"floordiv\"", "\"mod\"", "\"min\"", "\"shl\"", "\"lt\""},
};
const Words kSmallNumbers{"0", "1", "2", "3", "4", "5", "7", "8", "16", "33", "64", "-1"};
const Words kLargeNumbers{"256",        "4096",        "65536",      "1000000000",
                          "2147483647", "-2147483648", "4294967296", "9223372036854775807"};
/// In these, `$` is the operand that is replaced, and `?` is a number or another name.
const Words kWrappers{"($ + ?)",
                      "($ * ?)",
                      "($ // ?)",
                      "($ % ?)",
                      "(? - $)",
                      "($ - ?)",
                      "T.min($, ?)",
                      "T.max($, ?)",
                      "T.Cast('int64', $)",
                      "T.if_then_else(? < ?, $, ?)"};
const Words kHeads{"for again in T.unroll(2):", "for again in range(?):", "for lane in T.vectorized(4):", "if ? < ?:",
                   "if ? % 2 == 0:"};

bool is_word_byte(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_'; }
bool is_number(std::string_view word) { return std::isdigit(static_cast<unsigned char>(word[0])) != 0; }

/// The numbers, and the names that are neither called, nor keywords, nor in a dotted name or in quotes.
Words operands_of(std::string_view text) {
  static const Words keywords{"for", "in", "if", "else", "with", "as", "def", "and", "or", "return", "class", "while"};
  Words found;
  for (size_t start = 1; start < text.size(); ++start) {
    size_t end = start;
    while (end < text.size() && is_word_byte(text[end])) ++end;
    const std::string_view word = text.substr(start, end - start);
    if (!word.empty() && text[start - 1] != '.' && text.substr(end, 1).find_first_of(".(=\"'") != 0 &&
        std::ranges::count(keywords, word) == 0)
      found.push_back(word);
    start = end;
  }
  return found;
}

/// The entries between the commas of every bracket.
Words entries_of(std::string_view text) {
  Words found;
  std::vector<size_t> starts;
  for (size_t at = 0; at < text.size(); ++at) {
    const bool closes = text[at] == ')' || text[at] == ']' || text[at] == '}';
    if (text[at] == '(' || text[at] == '[' || text[at] == '{') starts.push_back(at + 1);
    if (starts.empty() || (!closes && text[at] != ',')) continue;
    if (at > starts.back()) found.push_back(text.substr(starts.back(), at - starts.back()));
    starts.back() = at + 1;
    if (closes) starts.pop_back();
  }
  return found;
}

/// The indented lines that open no block, without their indentation.
Words statements_of(std::string_view text) {
  Words found;
  for (size_t at = text.find("\n "); at != std::string_view::npos; at = text.find("\n ", at + 1)) {
    const size_t start = std::min(text.find_first_not_of(' ', at + 1), text.size());
    const std::string_view line = text.substr(start, text.find('\n', start) - start);
    if (!line.empty() && !line.ends_with(':') && !line.starts_with('@')) found.push_back(line);
  }
  return found;
}

/// Each change gives false if the text has no place for it.
class Mutator {
 public:
  Mutator(std::string& text, std::string_view donor, uint32_t seed)
      : text_(text), donor_(donor), random_(seed), operands_(operands_of(text)) {}

  bool change() {
    if (operands_.empty()) return false;
    switch (below(12)) {
      case 0:
      case 1: return swap_word();
      case 2:
      case 3:
      case 4:
      case 5: return swap_operand();
      case 6:
      case 7: return wrap_operand();
      case 8: return change_entry();
      default: return change_statement();
    }
  }

 private:
  size_t below(size_t count) { return random_() % count; }
  std::string_view pick(const Words& words) { return words[below(words.size())]; }
  std::string_view number() { return pick(below(6) == 0 ? kLargeNumbers : kSmallNumbers); }
  size_t offset(std::string_view part) const { return part.data() - text_.data(); }
  char next_byte(std::string_view part) const { return text_[offset(part) + part.size()]; }

  bool replace(std::string_view part, std::string_view replacement) {
    if (part == replacement) return false;
    text_.replace(offset(part), part.size(), std::string(replacement));
    return true;
  }

  /// A name from the text before `place`, where it is likely to be defined, and used as `place` is; or a number.
  std::string_view operand_for(std::string_view place) {
    const bool is_indexed = next_byte(place) == '[';
    Words names;
    for (const std::string_view word : operands_) {
      if (word.data() < place.data() && !is_number(word) && next_byte(word) != ':' &&
          (next_byte(word) == '[') == is_indexed)
        names.push_back(word);
    }
    return names.empty() || (!is_indexed && below(3) == 0) ? number() : pick(names);
  }

  std::string filled(std::string_view form, std::string_view place) {
    std::string text;
    for (const char& c : form) text += c == '$' ? place : c == '?' ? operand_for(place) : std::string_view(&c, 1);
    return text;
  }

  /// Whether the operand is read here, and not defined or indexed.
  bool is_value(std::string_view word) const {
    const std::string_view rest = std::string_view(text_).substr(offset(word) + word.size());
    return !rest.starts_with(':') && !rest.starts_with(" = ") && !rest.starts_with(" in ") && !rest.starts_with('[');
  }

  bool swap_word() {
    const Words& family = kFamilies[below(kFamilies.size())];
    Words places;
    for (const std::string_view word : family) {
      for (size_t at = text_.find(word); at != std::string::npos; at = text_.find(word, at + 1))
        places.emplace_back(&text_[at], word.size());
    }
    if (places.empty()) return false;
    const std::string old(pick(places));
    const std::string_view word = pick(family);
    if (below(2) == 0) return replace(pick(places), word);
    // Types agree with each other only if all of them change.
    for (size_t at = text_.find(old); at != std::string::npos; at = text_.find(old, at + word.size()))
      text_.replace(at, old.size(), word);
    return true;
  }

  bool swap_operand() {
    const std::string_view word = pick(operands_);
    if (is_number(word) && below(8) != 0) return replace(word, number());
    return (is_value(word) || next_byte(word) == '[') && replace(word, operand_for(word));
  }

  bool wrap_operand() {
    const std::string_view word = pick(operands_);
    return is_script() && is_value(word) && replace(word, filled(pick(kWrappers), word));
  }

  /// Drops an entry, repeats it, or puts one of the donor's in its place or after it.
  bool change_entry() {
    const Words own = entries_of(text_);
    const Words others = entries_of(donor_);
    if (own.empty() || others.empty()) return false;
    const std::string_view entry = pick(own);
    switch (below(4)) {
      case 0: return next_byte(entry) == ',' && replace({entry.data(), entry.size() + 1}, "");
      case 1: return replace(entry, std::string(entry) + "," + std::string(below(2) == 0 ? entry : pick(others)));
      default: return replace(entry, pick(others));
    }
  }

  /// Drops a statement, or puts it in a block, after a barrier, or after one of the donor's statements.
  bool change_statement() {
    const Words own = statements_of(text_);
    const Words others = statements_of(donor_);
    if (own.empty() || others.empty()) return false;
    const std::string_view line = pick(own);
    const size_t start = text_.rfind('\n', offset(line));
    const std::string indent = text_.substr(start, offset(line) - start);
    const auto after = [&](std::string_view first) {
      return replace(line, std::string(first) + indent + std::string(line));
    };
    const bool is_store = line.find("] = ") != std::string_view::npos;
    switch (below(6)) {
      case 0: return replace({&text_[start], indent.size() + line.size()}, "");
      case 1: return is_store && after("T.tvm_storage_sync(\"shared\")");
      case 2: return after(pick(others));
      case 3: return after(line);
      default: return is_store && replace(line, filled(pick(kHeads), line) + indent + " " + std::string(line));
    }
  }

  bool is_script() const { return text_.find("def ") != std::string::npos; }

  std::string& text_;
  std::string_view donor_;
  std::minstd_rand random_;
  /// These point into `text_`, and so last until its one change.
  Words operands_;
};

}  // namespace

std::string mutate_text(std::string text, std::string_view donor, uint32_t seed) {
  constexpr int kAttempts = 20;
  Mutator mutator(text, donor, seed);
  for (int attempt = 0; attempt < kAttempts && !mutator.change(); ++attempt) continue;
  return text;
}

}  // namespace tir2cl::fuzz
