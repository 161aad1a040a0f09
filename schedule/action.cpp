#include "schedule/action.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <sstream>

#include "runtime/text.h"

namespace tir2cl::schedule {
namespace {

constexpr std::array<std::string_view, 10> kNames{"vectorize", "tile", "bind",    "unroll", "split",
                                                  "loop",      "fuse", "reorder", "cache",  "prefetch"};

}  // namespace

std::string_view name_of(Action::Kind kind) { return kNames.at(kind); }

std::string to_string(const Schedule& schedule) {
  return runtime::join(schedule, "; ", [](const Action& action) {
    return fmt::format("{} {} {}", name_of(action.kind), action.subject, action.amount);
  });
}

std::optional<Schedule> parse_schedule(const std::string& text) {
  Schedule schedule;
  std::istringstream parts(text);
  for (std::string part; std::getline(parts, part, ';');) {
    std::istringstream words(part);
    std::string name;
    Action& action = schedule.emplace_back();
    words >> name >> action.subject >> action.amount;
    const auto* known = std::ranges::find(kNames, name);
    if (!words || known == kNames.end()) return std::nullopt;
    action.kind = static_cast<Action::Kind>(known - kNames.begin());
  }
  return schedule;
}

}  // namespace tir2cl::schedule
