#include "schedule/problem.h"

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "schedule/lower.h"

namespace tir2cl::schedule {
namespace {

/// A stage with a reduction has far more schedules than one without.
constexpr size_t kSearches = 8;
constexpr double kStepsWithReduction = 2500;
constexpr double kStepsWithoutReduction = 200;
/// At first, a step that loses this share of the time is taken about one time in three.
constexpr double kTemperature = 0.12;
constexpr int64_t kPlainGroup = 128;

/// From 0 to below 1. The standard library's distributions differ from one vendor to the next.
double uniform(Random& random) { return std::ldexp(static_cast<double>(random() >> 11), -53); }

/// A bit for each cached operand, and the number of copies.
std::pair<AxisSet, int64_t> caches_of(const Schedule& schedule) {
  std::pair<AxisSet, int64_t> caches;
  for (const Action& action : schedule) {
    if (action.kind == Action::Cache) caches = {caches.first | only(action.subject), action.amount};
  }
  return caches;
}

struct ScheduleHash {
  size_t operator()(const Schedule& schedule) const {
    size_t hash = 0;
    for (const Action& action : schedule)
      hash = (hash * 1009 + action.amount) * 1009 + action.subject * 16 + action.kind;
    return hash;
  }
};

}  // namespace

std::optional<Problem> Problem::of(const graph::Stage& stage, const std::vector<Sizes>& sizes,
                                   const codegen::Target& target) {
  Problem problem;
  problem.target_ = target;
  for (const Sizes& each : sizes_for(stage, sizes)) {
    std::optional<Workload> workload = analyse(stage, each);
    if (!workload) return std::nullopt;
    problem.workloads_.push_back(std::move(*workload));
    problem.models_.emplace_back(machine_of(target));
  }
  return problem.features(problem.plain()).empty() ? std::nullopt : std::optional(std::move(problem));
}

std::vector<Features> Problem::features(const Schedule& schedule) const {
  std::vector<Features> all;
  for (size_t i = 0; i < workloads_.size(); ++i) {
    const std::optional<Nest> nest = apply(workloads_[i], schedule, target_);
    if (!nest) return {};
    all.push_back(features_of(workloads_[i], *nest, models_[i].machine()));
  }
  return all;
}

double Problem::microseconds(const Schedule& schedule) const {
  const std::vector<Features> all = features(schedule);
  if (all.empty()) return HUGE_VAL;
  double product = 1;
  for (size_t i = 0; i < all.size(); ++i) product *= models_[i].microseconds(all[i]);
  return all.size() == 1 ? product : std::pow(product, 1 / static_cast<double>(all.size()));
}

Ranked Problem::anneal(Schedule start, size_t steps, Random& random) const {
  Ranked here{microseconds(start), std::move(start)};
  Ranked best = here;
  // No schedule changes the time of the launch, which would drown the differences among short kernels.
  const double fixed = 0.8 * models_[0].machine().launch_microseconds;
  // Most steps are refused, so the walk meets the same neighbours again and again.
  std::unordered_map<Schedule, double, ScheduleHash> times;
  for (size_t step = 0; step < steps; ++step) {
    Schedule next = neighbour(workload(), here.schedule, random);
    if (next == here.schedule || caches_of(next) != caches_of(here.schedule)) continue;
    const auto [known, is_new] = times.try_emplace(next);
    if (is_new) known->second = microseconds(next);
    const double time = known->second;
    const double temperature = kTemperature * std::pow(1 - static_cast<double>(step) / static_cast<double>(steps), 2);
    if (time >
        here.microseconds - std::max(here.microseconds - fixed, 0.0) * temperature * std::log(1 - uniform(random)))
      continue;
    here = {time, std::move(next)};
    if (time < best.microseconds) best = here;
  }
  return best;
}

Schedule Problem::plain(uint64_t cached, int64_t copies, bool pairs_terms) const {
  Schedule schedule =
      plain_schedule(workload(), std::min({kPlainGroup, target_.max_group_size, target_.max_group_extents[0]}),
                     pairs_terms && paired_axis(workload()));
  for (size_t operand = 0; operand < std::min(workload().phases[0].operands.size(), kMaxAxes); ++operand) {
    if ((cached & only(operand)) == 0) continue;
    schedule.push_back({Action::Cache, operand, workload().reductions() > 0 ? copies : 1});
    if (features(schedule).empty()) schedule.pop_back();
  }
  return schedule;
}

std::vector<Ranked> Problem::search(double effort) const {
  const double steps = effort * (workload().reductions() > 0 ? kStepsWithReduction : kStepsWithoutReduction);
  Random random;
  std::vector<Ranked> ends;
  ends.reserve(kSearches + kSearches / 2);
  for (size_t i = 0; i < kSearches; ++i)
    ends.push_back(anneal(plain(i % 4, 1 + static_cast<int64_t>(i / 4)), static_cast<size_t>(steps), random));
  // With pairs of terms, the best tiles are far from the best without.
  for (size_t i = 0; i < kSearches / 2 && paired_axis(workload()); ++i)
    ends.push_back(
        anneal(plain(~uint64_t{0}, 1 + static_cast<int64_t>(i % 2), true), static_cast<size_t>(steps), random));
  std::ranges::stable_sort(ends, {}, &Ranked::microseconds);
  return ends;
}

ir::Stmt Problem::lower(const Schedule& schedule) const {
  return schedule::lower(workload(), schedule, apply(workload(), schedule, target_).value());
}

}  // namespace tir2cl::schedule
