// A build takes ten thousand times as long as an estimate, so the cost model screens every proposal. Half of the
// proposals are the best-looking of some neighbours of a schedule that was measured as fast. The others are where a
// search by the refitted model ends, which leads out of the region that is known.

#include <cmath>

#include "tune/search.h"

namespace tir2cl::tune {
namespace {

using schedule::Ranked;

constexpr size_t kNeighbours = 64;
constexpr size_t kAnnealingSteps = 1500;
/// The estimates of neighbours are blurred by about this share, so that the model's errors hide nothing for good.
constexpr double kBlur = 0.08;
/// A neighbour is not built if its estimate is this many times its parent's.
constexpr double kHopeless = 1.8;
/// Until so many proposals, half come from whole searches, so that the first region to be measured does not decide.
constexpr size_t kExploring = 64;
/// Schedules with the same features take nearly the same time. So a second one is built only if the first took at most
/// this many times the best time, and a third never is.
constexpr double kNearTheLead = 1.04;
constexpr size_t kRefitEvery = 8;
constexpr size_t kPatienceWithReduction = 500;
constexpr size_t kPatienceWithoutReduction = 60;

class StageSearch : public Search {
 public:
  StageSearch(schedule::Problem problem, uint64_t seed)
      : Search(seed), problem_(std::move(problem)), seeds_(problem_.search()) {}

  ir::Stmt build(const Schedule& schedule) const override { return problem_.lower(schedule); }
  std::string describe(const Schedule& schedule) const override {
    return schedule::describe(problem_.workload(), schedule);
  }

 private:
  const std::vector<Ranked>& seeds() const override { return seeds_; }
  size_t patience() const override {
    return problem_.workload().reductions() > 0 ? kPatienceWithReduction : kPatienceWithoutReduction;
  }

  std::optional<Schedule> invent() override {
    if (unfitted_ >= kRefitEvery) {
      for (schedule::CostModel& model : problem_.models()) model.refit();
      unfitted_ = 0;
    }
    std::optional<Schedule> next = draw();
    if (!next || !is_new(*next) || looks_like_another(*next)) return std::nullopt;
    ++lookalikes_[fingerprint(*next)].proposals;
    return next;
  }

  /// Equal for schedules that differ in nothing that the cost model can see.
  double fingerprint(const Schedule& schedule) {
    const std::vector<schedule::Features> features = problem_.features(schedule);
    return features.empty() ? HUGE_VAL : estimate(features.back(), problem_.models()[0].machine()).microseconds;
  }

  bool looks_like_another(const Schedule& schedule) {
    const auto seen = lookalikes_.find(fingerprint(schedule));
    return seen != lookalikes_.end() &&
           (seen->second.proposals > 1 || seen->second.microseconds > kNearTheLead * best().microseconds);
  }

  std::optional<Schedule> draw() {
    switch (random_() % (proposals() < kExploring ? 2 : 4)) {
      case 0: {
        const uint64_t cached = random_();
        const int64_t copies = random_() % 2 == 0 ? 1 : 2;
        const Schedule start = problem_.plain(cached, copies, /*pairs_terms=*/random_() % 2 == 0);
        return problem_.anneal(start, kAnnealingSteps, random_).schedule;
      }
      case 2: return problem_.anneal(fast_one(), kAnnealingSteps / 4, random_).schedule;
      default: return best_neighbour(fast_one());
    }
  }

  std::optional<Schedule> best_neighbour(const Schedule& parent) {
    std::normal_distribution<double> blur(0, kBlur);
    std::optional<Schedule> best;
    double lowest = kHopeless * problem_.microseconds(parent);
    for (size_t i = 0; i < kNeighbours; ++i) {
      Schedule child = neighbour(problem_.workload(), parent, random_);
      const double time = is_new(child) ? problem_.microseconds(child) * std::exp(blur(random_)) : HUGE_VAL;
      if (time >= lowest || looks_like_another(child)) continue;
      lowest = time;
      best = std::move(child);
    }
    return best;
  }

  bool learn(const Schedule& schedule, const std::vector<double>& microseconds) override {
    const std::vector<schedule::Features> features = problem_.features(schedule);
    if (features.empty() || features.size() != microseconds.size()) return false;
    for (size_t i = 0; i < features.size(); ++i) problem_.models()[i].observe(features[i], microseconds[i]);
    ++unfitted_;
    double& fastest = lookalikes_[fingerprint(schedule)].microseconds;
    fastest = std::min(fastest, geometric_mean(microseconds));
    return true;
  }

  schedule::Problem problem_;
  std::vector<Ranked> seeds_;
  /// How often a fingerprint has come up, and the lowest time that was measured for it.
  struct Lookalikes {
    int proposals = 0;
    double microseconds = HUGE_VAL;
  };
  std::map<double, Lookalikes> lookalikes_;
  /// The measurements since the last fit.
  size_t unfitted_ = 0;
};

}  // namespace

std::unique_ptr<Search> search_schedules(schedule::Problem problem, uint64_t seed) {
  return std::make_unique<StageSearch>(std::move(problem), seed);
}

}  // namespace tir2cl::tune
