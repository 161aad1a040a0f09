#include "tune/scout.h"

#include <atomic>
#include <cmath>

#include "graph/walk.h"
#include "schedule/problem.h"
#include "support/parallel.h"
#include "tune/pace.h"
#include "tune/search.h"

namespace tir2cl::tune {
namespace {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

constexpr size_t kFirstSchedules = 4;
/// The final round is held only if it can add the first of these numbers of schedules to each stage.
constexpr size_t kFewestFinalSchedules = 8;
constexpr size_t kMostFinalSchedules = 28;
/// More choices are still to come, so one batch of them gets only this share of the time that is left.
constexpr double kShareOfBatch = 0.6;
/// A stage that the cost model expects to take longer than this, in microseconds, would use up the time on its own.
constexpr double kSlowest = 1e5;

double best_time(const KernelRecord& record) {
  double best = HUGE_VAL;
  for (const auto& measurement : record.measured) best = std::min(best, measurement.second.back());
  return best;
}

}  // namespace

/// A stage that is to be timed.
struct Scout::Subject {
  Subject(KernelUnit unit, std::string key) : unit(std::move(unit)), key(std::move(key)) {}

  KernelUnit unit;
  std::string key;
  std::unique_ptr<Search> search;
  std::optional<Testbed> testbed;
};

Scout::Scout(const Task& task, Workers& workers, std::vector<schedule::Sizes> sizes, double seconds)
    : task_(task),
      workers_(workers),
      sizes_(std::move(sizes)),
      end_(Clock::now() + std::chrono::duration_cast<Clock::duration>(Seconds(std::min(seconds, 1e6)))) {}

size_t Scout::schedules_for(size_t stages) const {
  const double rounds = std::floor(kShareOfBatch * Seconds(end_ - Clock::now()).count() / build_seconds_);
  const double builds = rounds * static_cast<double>(workers_.size());
  return static_cast<size_t>(std::max(builds / static_cast<double>(stages), 0.0));
}

std::optional<std::vector<double>> Scout::measure(const std::vector<graph::Stage>& stages, schedule::Round round) {
  const auto is_fixed = [](const graph::Stage& stage) { return graph::free_variables(stage).empty(); };
  if (sizes_.size() > 1 || !std::ranges::all_of(stages, is_fixed)) return std::nullopt;
  const bool is_first = round == schedule::Round::First;
  std::vector<std::string> keys;
  std::deque<Subject> subjects;
  for (const graph::Stage& stage : stages) {
    KernelUnit unit = unit_of(stage, {.name = task_.function.name});
    const std::string& key = keys.emplace_back(unit.key());
    const std::optional<KernelRecord> record = find_record(key);
    const bool is_known = record && (is_first || record->measured.size() > kFewestFinalSchedules);
    if (std::ranges::count(keys, key) == 1 && !is_known) subjects.emplace_back(std::move(unit), key);
  }
  if (!subjects.empty()) {
    const size_t count = std::min(schedules_for(subjects.size()), is_first ? kFirstSchedules : kMostFinalSchedules);
    if (count < (is_first ? 1 : kFewestFinalSchedules) || !time_schedules(subjects, count)) return std::nullopt;
  }
  std::vector<double> times;
  times.reserve(keys.size());
  for (const std::string& key : keys) times.push_back(best_time(find_record(key).value_or(KernelRecord())));
  return times;
}

bool Scout::time_schedules(std::deque<Subject>& subjects, size_t count) {
  const uint64_t seed = task_.reference.inputs.seed;
  std::atomic<bool> is_too_slow = false;
  parallel_for(subjects.size(), [&](size_t i) {
    Subject& subject = subjects[i];
    auto problem = schedule::Problem::of(*subject.unit.stage, sizes_, task_.toolchain.target);
    if (!problem) return;
    subject.testbed.emplace(subject.unit, sizes_, seed, workers_.turn());
    subject.search = search_schedules(std::move(*problem), seed);
    if (const auto record = find_record(subject.key)) subject.search->resume(*record);
    if (subject.search->best().microseconds > kSlowest) is_too_slow = true;
  });
  if (is_too_slow) return false;
  // Every stage gets its first schedule before any gets its second.
  std::atomic<size_t> next = 0;
  parallel_for(
      workers_.size(),
      [&](size_t worker) {
        while (next < count * subjects.size() && Clock::now() < end_ && !task_.cancelled() && workers_[worker]) {
          if (const size_t job = next++; job < count * subjects.size())
            time_next_schedule(subjects[job % subjects.size()], worker);
        }
      },
      workers_.size());
  return next >= subjects.size();
}

void Scout::time_next_schedule(Subject& subject, size_t worker) {
  std::optional<Schedule> schedule;
  if (const std::lock_guard lock(state_); subject.search) schedule = subject.search->propose();
  if (!schedule) return;
  const Clock::time_point start = Clock::now();
  // A stage that has no time loses its choice. If it is chosen all the same, the search meets and reports the fault.
  failure_of([&] {
    const runtime::Program program = task_.toolchain.generate(subject.unit, subject.search->build(*schedule));
    if (task_.suits_target && !task_.suits_target(program)) return;
    runtime::Function function(workers_[worker], program, {}, {.cache = false});
    const std::vector<double> times = subject.testbed->time(function);
    const std::lock_guard lock(state_);
    ++tried_;
    build_seconds_ = std::lerp(build_seconds_, Seconds(Clock::now() - start).count(), 0.1);
    subject.search->record(*schedule, times);
    records_[subject.key] = {.key = subject.key, .measured = subject.search->measured()};
  });
}

std::optional<KernelRecord> Scout::find_record(const std::string& key) const {
  const auto own = records_.find(key);
  return own != records_.end() ? own->second : task_.find_record(key);
}

std::vector<KernelRecord> Scout::new_records() const {
  std::vector<KernelRecord> all;
  all.reserve(records_.size());
  for (const auto& entry : records_) all.push_back(entry.second);
  return all;
}

}  // namespace tir2cl::tune
