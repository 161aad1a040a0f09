#pragma once

#include <algorithm>
#include <sstream>
#include <string>
#include <string_view>

namespace tir2cl {

/// `pattern` with each `{}` replaced by the next value. The sources of the runner use this in place of `fmt::format`,
/// so that the runner builds for a phone with no library but the NDK's own.
template <class... Values>
std::string interpolate(std::string_view pattern, const Values&... values) {
  std::ostringstream text;
  text.imbue(std::locale::classic());
  const auto fill_next = [&](const auto& value) {
    const size_t hole = std::min(pattern.find("{}"), pattern.size());
    text << pattern.substr(0, hole) << value;
    pattern.remove_prefix(std::min(hole + 2, pattern.size()));
  };
  (fill_next(values), ...);
  text << pattern;
  return text.str();
}

}  // namespace tir2cl
