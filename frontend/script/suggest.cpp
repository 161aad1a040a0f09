#include "frontend/script/suggest.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

namespace tir2cl::frontend {
namespace {

/// In half edits: a change of letter case is one, and any other change, or a swap of neighbours, is two.
size_t edit_distance(std::string_view a, std::string_view b) {
  std::array<std::vector<size_t>, 3> rows;
  for (size_t i = 0; i <= a.size(); ++i) {
    auto& [row, last, before_last] = rows;
    row.assign(b.size() + 1, 2 * i);
    for (size_t j = 1; j <= b.size(); ++j) {
      row[j] = row[j - 1] + 2;
      if (i == 0) continue;
      const size_t change = a[i - 1] == b[j - 1] ? 0 : (a[i - 1] ^ b[j - 1]) == ' ' ? 1 : 2;
      row[j] = std::min({row[j], last[j] + 2, last[j - 1] + change});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        row[j] = std::min(row[j], before_last[j - 2] + 2);
      }
    }
    std::rotate(rows.begin(), rows.begin() + 2, rows.end());
  }
  return rows[1].back();
}

}  // namespace

std::string suggest(std::string_view name, const std::vector<std::string_view>& known, std::string_view prefix) {
  constexpr size_t kLongestName = 100;
  if (name.size() > kLongestName) return {};
  const size_t limit = name.size() == 1 ? 1 : 2 * std::max<size_t>(1, name.size() / 3);
  std::pair<size_t, std::string_view> best{limit + 2, {}};
  for (const std::string_view other : known) {
    if (other == name || other.size() > kLongestName) continue;
    const bool is_part = other.size() > 3 && name.size() > 3 && (name.ends_with(other) || other.ends_with(name));
    const size_t distance = edit_distance(name, other);
    if (distance <= limit || is_part) best = std::min(best, {std::min(distance, limit + 1), other});
  }
  return best.second.empty() ? "" : fmt::format("did you mean `{}{}`?", prefix, best.second);
}

}  // namespace tir2cl::frontend
