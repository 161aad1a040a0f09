#include "ir/render.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "support/joined_text.h"
#include "support/text.h"

namespace tir2cl::ir {
namespace {

constexpr size_t kMaxShown = 20;
/// In bytes: the most of a source line that is shown, and of a message.
constexpr size_t kWindow = 110;
constexpr size_t kMaxMessage = 400;

bool continues_character(char byte) { return (byte & 0xC0) == 0x80; }

size_t count_characters(std::string_view text) {
  return text.size() - std::ranges::count_if(text, continues_character);
}

/// The start of the character that holds the byte at `offset`.
size_t character_start(std::string_view text, size_t offset) {
  offset = std::min(offset, text.size());
  while (offset > 0 && offset < text.size() && continues_character(text[offset])) --offset;
  return offset;
}

/// Input must not be able to drive the terminal, or to forge a line.
std::string printable(std::string_view text) {
  std::string result(text);
  std::ranges::replace_if(
      result, [](char c) { return (c >= 0 && c < ' ') || c == '\x7F'; }, ' ');
  return result;
}

std::string shortened(std::string_view text) {
  if (text.size() <= kMaxMessage) return printable(text);
  return printable(fmt::format("{}...{}", text.substr(0, character_start(text, kMaxMessage / 2)),
                               text.substr(character_start(text, text.size() - kMaxMessage / 2))));
}

class Renderer {
 public:
  Renderer(std::string_view file_name, std::string_view text, bool colour)
      : files_(file_name, text), text_(text), colour_(colour) {}

  std::string message(const Diagnostic& diagnostic) {
    static constexpr std::pair<const char*, const char*> kLabels[] = {
        {"error:", "1;31"}, {"warning:", "1;35"}, {"note:", "1;36"}};
    const auto& [label, style] = kLabels[diagnostic.severity];
    const Location at = diagnostic.location;
    const JoinedText::Place own = files_.place_of(at.line);
    std::string place = printable(own.file) + ":";
    std::string source;
    if (at.line != 0) {
      const std::string_view line = line_of(at.line);
      const size_t start = character_start(line, std::max(at.column, 1U) - 1);
      place += fmt::format("{}:{}:", own.line, count_characters(line.substr(0, start)) + 1);
      source = excerpt(line, {own.line, at.column, at.length}, start);
    }
    std::string result = fmt::format("{} {} {}\n{}", styled(place, "1"), styled(label, style),
                                     styled(shortened(diagnostic.text), "1"), source);
    if (!diagnostic.help.empty()) result += fmt::format("{} {}\n", styled("help:", "1;36"), shortened(diagnostic.help));
    return result;
  }

 private:
  std::string styled(std::string_view text, const char* style) const {
    return colour_ ? fmt::format("\x1B[{}m{}\x1B[0m", style, text) : std::string(text);
  }

  std::string_view line_of(uint32_t number) {
    if (starts_.empty()) {
      normal_ = normalize_text(text_) + '\n';
      for (size_t start = 0; start < normal_.size(); start = normal_.find('\n', start) + 1) starts_.push_back(start);
      starts_.push_back(normal_.size());
    }
    if (number >= starts_.size()) return {};
    return std::string_view(normal_).substr(starts_[number - 1], starts_[number] - starts_[number - 1] - 1);
  }

  /// The part of the line around `start`, and a caret under it.
  std::string excerpt(std::string_view line, Location at, size_t start) const {
    if (line.empty()) return {};
    const size_t latest = line.size() > kWindow ? line.size() - kWindow : 0;
    const size_t first = character_start(line, std::min(latest, start > kWindow / 2 ? start - kWindow / 3 : 0));
    const size_t last = std::max(start, character_start(line, first + kWindow));
    const std::string before = (first > 0 ? "..." : "") + printable(line.substr(first, start - first));
    const size_t marked = count_characters(line.substr(start, std::min<size_t>(at.length, last - start)));
    return fmt::format("{:5} | {}{}{}\n{:5} | {}{}\n", at.line, before, printable(line.substr(start, last - start)),
                       last < line.size() ? "..." : "", "", std::string(count_characters(before), ' '),
                       styled("^" + std::string(std::max<size_t>(marked, 1) - 1, '~'), "1;32"));
  }

  JoinedText files_;
  std::string_view text_;
  bool colour_;
  std::string normal_;
  std::vector<size_t> starts_;
};

}  // namespace

std::string render(const Diagnostics& diagnostics, std::string_view file_name, std::string_view text, bool colour) {
  Renderer renderer(file_name, text, colour);
  std::string result;
  std::array<size_t, 3> counts{};
  for (const Diagnostic& diagnostic : diagnostics) {
    // Notes are what the user asked to be told, so they have no cap.
    if (++counts[diagnostic.severity] <= kMaxShown || diagnostic.severity == Diagnostic::Note)
      result += renderer.message(diagnostic);
  }
  for (const auto severity : {Diagnostic::Warning, Diagnostic::Error}) {
    if (counts[severity] <= kMaxShown) continue;
    result += renderer.message({Diagnostic::Note,
                                {},
                                fmt::format("{} more {} not shown", counts[severity] - kMaxShown,
                                            severity == Diagnostic::Error ? "errors are" : "warnings are")});
  }
  return result;
}

}  // namespace tir2cl::ir
