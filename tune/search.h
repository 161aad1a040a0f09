#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>

#include "attention/kernels/tiling.h"
#include "schedule/problem.h"
#include "tune/records.h"

namespace tir2cl::tune {

using schedule::Schedule;

/// Proposes schedules for one kernel, and learns from their times. One thread at a time may use it, but any may
/// `build`.
class Search {
 public:
  explicit Search(uint64_t seed) : random_(seed) {}
  virtual ~Search() = default;

  /// A schedule that was not proposed or recorded before. The first is the one that `-O3` gives.
  /// It gives nothing once none is left, or many in a row have gained nothing.
  std::optional<Schedule> propose();

  /// Takes a schedule's time at each set of sizes. It passes over one that is not valid, as a damaged record may hold.
  void record(const Schedule& schedule, const std::vector<double>& microseconds);

  /// Records the measurements of an earlier search, and gives this search's in the same form.
  void resume(const KernelRecord& earlier);
  decltype(KernelRecord::measured) measured() const;

  /// Gives up a schedule that has turned out to be wrong.
  void discard(const Schedule& schedule);

  /// The fastest schedule and the geometric mean of its times. Before any measurement, it is the cost model's choice.
  schedule::Ranked best() const;

  /// The time of that schedule at the last set of sizes, at which the plain compile is timed.
  double best_at_last_sizes() const;

  /// All that was recorded, in order.
  const std::vector<std::pair<Schedule, std::vector<double>>>& history() const { return history_; }
  size_t proposals() const { return proposed_.size(); }

  virtual ir::Stmt build(const Schedule& schedule) const = 0;
  virtual std::string describe(const Schedule& schedule) const = 0;

 protected:
  /// Where the search starts, the likeliest first. There is at least one.
  virtual const std::vector<schedule::Ranked>& seeds() const = 0;
  /// One try at a promising schedule, which may be one that is known already.
  virtual std::optional<Schedule> invent() = 0;
  /// Says whether the schedule is valid.
  virtual bool learn(const Schedule& schedule, const std::vector<double>& microseconds) = 0;
  /// How many proposals without a gain end the search.
  virtual size_t patience() const = 0;

  bool is_new(const Schedule& schedule) const { return !proposed_.contains(schedule); }
  /// One of the fastest that were measured, or a seed if none was.
  const Schedule& fast_one();

  schedule::Random random_;

 private:
  std::set<Schedule> proposed_;
  std::multimap<double, Schedule> measured_;
  std::vector<std::pair<Schedule, std::vector<double>>> history_;
  size_t since_gain_ = 0;
};

double geometric_mean(const std::vector<double>& values);

/// Searches the schedules of a stage, guided by its cost models, which it refits as measurements arrive.
std::unique_ptr<Search> search_schedules(schedule::Problem problem, uint64_t seed);

/// Searches the work-groups of a kernel that was not raised. It must pass `can_regroup`, and have a `group_shape`.
std::unique_ptr<Search> search_groups(ir::Stmt kernel, const codegen::Target& target, uint64_t seed);

/// Searches the tilings of an attention from `first` on, which is expected to take `microseconds`.
std::unique_ptr<Search> search_tilings(attention::Attention attention, const attention::Tiling& first,
                                       double microseconds, const codegen::Target& target, uint64_t seed);

/// The tiling that a schedule of that search stands for.
attention::Tiling tiling_of(const Schedule& schedule);

}  // namespace tir2cl::tune
