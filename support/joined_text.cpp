#include "support/joined_text.h"

#include <algorithm>

#include "support/text.h"

namespace tir2cl {
namespace {

constexpr std::string_view kMark = "# tir2cl reads the file ";

}  // namespace

void JoinedText::append(std::string& text, const std::string& file, std::string_view bytes) {
  std::string name = file;
  std::ranges::replace_if(
      name, [](char c) { return c >= 0 && c < ' '; }, ' ');
  text.append(kMark).append(name).append("\n").append(normalize_text(bytes)).append("\n");
}

JoinedText::JoinedText(std::string_view name, std::string_view text) : name_(name) {
  if (!text.starts_with(kMark)) return;
  for (uint32_t number = 1; !text.empty(); ++number) {
    const std::string_view line = text.substr(0, text.find('\n'));
    if (line.starts_with(kMark)) parts_.push_back({std::string(line.substr(kMark.size())), number});
    text.remove_prefix(std::min(line.size() + 1, text.size()));
  }
}

JoinedText::Place JoinedText::place_of(uint32_t line) const {
  const auto next = std::ranges::lower_bound(parts_, line, {}, &Part::offset);
  if (next == parts_.begin()) return {name_, line};
  return {(next - 1)->file, line - (next - 1)->offset};
}

}  // namespace tir2cl
