#pragma once

#include <chrono>
#include <cmath>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "tune/task.h"
#include "tune/workers.h"

namespace tir2cl::tune {

/// Work that must not be cut off may run this long past the budget.
inline constexpr double kGraceSeconds = 2;

/// The clock of one function's search. It learns how long a candidate takes, and says whether another still fits.
/// All times are seconds since its construction. The caller's lock must guard everything but `elapsed`.
class Pace {
 public:
  Pace(const Task& task, Workers& workers) : task_(task), workers_(workers) {}

  double elapsed() const { return std::chrono::duration<double>(Clock::now() - start_).count(); }

  /// How long the workers' processes will take to end, if that counts against this function.
  double closing_seconds() const { return task_.is_last ? workers_.closing_seconds() : 0; }

  /// About how long a candidate takes to build and time.
  double candidate_seconds() const { return candidate_seconds_; }
  void count_candidate(double started);

  /// Whether a candidate that the worker starts now should be done by `end`.
  bool has_time(size_t worker, double end) const;

  /// Cuts the worker's next build off at `end`, or after the budget if `may_lose_candidate` is false.
  void limit_build(size_t worker, double end, bool may_lose_candidate);

  /// Whether that limit has passed, so that a failure of the worker's candidate is no fault.
  bool was_cut_off(size_t worker) const { return elapsed() >= build_ends_[worker]; }

 private:
  using Clock = std::chrono::steady_clock;

  const Clock::time_point start_ = Clock::now();
  const Task& task_;
  Workers& workers_;
  double candidate_seconds_ = 0;
  std::vector<double> build_ends_ = std::vector<double>(workers_.size(), HUGE_VAL);
};

/// Builds and runs a candidate through `attempt`. If the candidate fails, gives the first line of the reason.
/// The loss of the device is not the candidate's failure, and is thrown on.
std::optional<std::string> failure_of(const std::function<void()>& attempt);

}  // namespace tir2cl::tune
