#pragma once

#include <algorithm>
#include <string>
#include <string_view>

namespace tir2cl::runtime {

/// `show(item)` for each item, with `separator` between them.
template <class Items, class Show>
std::string join(const Items& items, std::string_view separator, Show show) {
  std::string text;
  std::string_view before;
  for (const auto& item : items) {
    text.append(before).append(show(item));
    before = separator;
  }
  return text;
}

template <class Numbers>
std::string join_numbers(const Numbers& numbers, std::string_view separator) {
  return join(numbers, separator, [](auto number) { return std::to_string(number); });
}

/// The `name` of each item, as in "`A`, `B`".
template <class Items>
std::string join_names(const Items& items) {
  return join(items, ", ", [](const auto& item) { return "`" + item.name + "`"; });
}

constexpr bool is_word_character(char c) {
  return c == '_' || (c >= '0' && c <= '9') || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

/// Whether C would take `text` as a name.
constexpr bool is_identifier(std::string_view text) {
  return !text.empty() && (text[0] < '0' || text[0] > '9') && std::all_of(text.begin(), text.end(), is_word_character);
}

/// Whether any name or keyword outside the comments of the C text `source` satisfies `test`.
template <class Test>
bool any_word(std::string_view source, Test test) {
  while (!source.empty()) {
    size_t length = std::find_if_not(source.begin(), source.end(), is_word_character) - source.begin();
    if (length > 0 && test(source.substr(0, length))) return true;
    if (source.starts_with("//")) length = source.find('\n');
    if (source.starts_with("/*")) length = source.find("*/", 2);
    source.remove_prefix(std::clamp<size_t>(length, 1, source.size()));
  }
  return false;
}

/// Without the white space at either end.
constexpr std::string_view trim(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(kSpace), text.size()));
  return text.substr(0, text.find_last_not_of(kSpace) + 1);
}

}  // namespace tir2cl::runtime
