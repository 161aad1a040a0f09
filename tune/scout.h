#pragma once

#include <chrono>
#include <deque>
#include <map>

#include "schedule/estimator.h"
#include "tune/task.h"
#include "tune/workers.h"

namespace tir2cl::tune {

/// Times stages while the graph is still being chosen, so that the device decides between layouts, fusions and
/// algorithms that the cost model finds close. Each stage gets the start of a search, which the tuner later continues.
class Scout {
 public:
  /// The scout starts nothing that it does not expect to finish within `seconds` from now.
  Scout(const Task& task, Workers& workers, std::vector<schedule::Sizes> sizes, double seconds);

  /// As `schedule::Measure`. It also gives nothing if a stage has a symbolic size.
  std::optional<std::vector<double>> measure(const std::vector<graph::Stage>& stages, schedule::Round round);

  /// What is known of a kernel, from this scout and from earlier searches.
  std::optional<KernelRecord> find_record(const std::string& key) const;

  /// Of each kernel of which something new was measured.
  std::vector<KernelRecord> new_records() const;
  size_t tried() const { return tried_; }

 private:
  struct Subject;

  /// How many schedules each of so many stages can be given in the time that is left.
  size_t schedules_for(size_t stages) const;
  /// Gives each subject `count` more schedules, and says whether there was time for one each.
  bool time_schedules(std::deque<Subject>& subjects, size_t count);
  void time_next_schedule(Subject& subject, size_t worker);

  const Task& task_;
  Workers& workers_;
  const std::vector<schedule::Sizes> sizes_;
  const std::chrono::steady_clock::time_point end_;

  /// Guards the members below while the workers run.
  std::mutex state_;
  std::map<std::string, KernelRecord> records_;
  /// About how long a candidate takes to build and time.
  double build_seconds_ = 1;
  size_t tried_ = 0;
};

}  // namespace tir2cl::tune
