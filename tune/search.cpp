#include "tune/search.h"

#include <algorithm>
#include <cmath>

namespace tir2cl::tune {
namespace {

constexpr int kAttempts = 60;
/// A new best time counts as a gain if it is under this share of the last.
constexpr double kGain = 0.985;
/// The chance that each of the fastest schedules in turn is the one to be varied.
constexpr double kChanceOfRank = 0.3;

}  // namespace

double geometric_mean(const std::vector<double>& values) {
  double product = 1;
  for (const double value : values) product *= value;
  return std::pow(product, 1 / static_cast<double>(values.size()));
}

std::optional<Schedule> Search::propose() {
  if (since_gain_ >= patience()) return std::nullopt;
  const auto seed = std::ranges::find_if(seeds(), [&](const schedule::Ranked& each) { return is_new(each.schedule); });
  std::optional<Schedule> next = seed != seeds().end() ? std::optional(seed->schedule) : std::nullopt;
  for (int attempt = 0; attempt < kAttempts && !(next && is_new(*next)); ++attempt) next = invent();
  if (!next || !proposed_.insert(*next).second) return std::nullopt;
  ++since_gain_;
  return next;
}

void Search::record(const Schedule& schedule, const std::vector<double>& microseconds) {
  if (microseconds.empty() || !learn(schedule, microseconds)) return;
  const double time = geometric_mean(microseconds);
  if (measured_.empty() || time < kGain * measured_.begin()->first) since_gain_ = 0;
  proposed_.insert(schedule);
  measured_.emplace(time, schedule);
  history_.emplace_back(schedule, microseconds);
}

void Search::resume(const KernelRecord& earlier) {
  for (const auto& [text, times] : earlier.measured) {
    if (const auto schedule = schedule::parse_schedule(text)) record(*schedule, times);
  }
}

decltype(KernelRecord::measured) Search::measured() const {
  decltype(KernelRecord::measured) all;
  all.reserve(history_.size());
  for (const auto& [schedule, times] : history_) all.emplace_back(to_string(schedule), times);
  return all;
}

void Search::discard(const Schedule& schedule) {
  std::erase_if(measured_, [&](const auto& entry) { return entry.second == schedule; });
  std::erase_if(history_, [&](const auto& entry) { return entry.first == schedule; });
}

schedule::Ranked Search::best() const {
  return measured_.empty() ? seeds()[0] : schedule::Ranked{measured_.begin()->first, measured_.begin()->second};
}

double Search::best_at_last_sizes() const {
  const schedule::Ranked fastest = best();
  const auto found = std::ranges::find(history_, fastest.schedule, &decltype(history_)::value_type::first);
  return found != history_.end() ? found->second.back() : fastest.microseconds;
}

const Schedule& Search::fast_one() {
  const size_t rank = std::geometric_distribution<size_t>(kChanceOfRank)(random_);
  if (measured_.empty()) return seeds()[rank % seeds().size()].schedule;
  return std::next(measured_.begin(), static_cast<ptrdiff_t>(rank % measured_.size()))->second;
}

}  // namespace tir2cl::tune
