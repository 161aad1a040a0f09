#pragma once

#include "schedule/cost_model.h"
#include "schedule/space.h"

namespace tir2cl::schedule {

struct Ranked {
  double microseconds = 0;
  Schedule schedule;
};

/// One stage to be scheduled for one target, at one or more sets of sizes.
class Problem {
 public:
  /// Gives nothing if `analyse` does. A stage that has typical sizes of its own is scheduled for those.
  static std::optional<Problem> of(const graph::Stage& stage, const std::vector<Sizes>& sizes,
                                   const codegen::Target& target);

  /// At the last sizes, which are the largest.
  const Workload& workload() const { return workloads_.back(); }
  /// One for each set of sizes.
  std::vector<CostModel>& models() { return models_; }

  /// One for each set of sizes, or none if the schedule is not valid.
  std::vector<Features> features(const Schedule& schedule) const;

  /// The geometric mean of the estimates at all sizes. It is infinite if the schedule is not valid.
  double microseconds(const Schedule& schedule) const;

  /// The best schedule that `steps` steps of simulated annealing meet, which is valid if `start` is.
  /// It has the same caches as `start`, since the best tiles with a cache are far from the best without.
  Ranked anneal(Schedule start, size_t steps, Random& random) const;

  /// A valid schedule without tiles or splits. It caches the operands whose bits are set in `cached`, where it can.
  /// Where it can, `pairs_terms` has a sum of halves take two terms at a time.
  Schedule plain(uint64_t cached = 0, int64_t copies = 1, bool pairs_terms = false) const;

  /// Where several searches by the cost model end, the best first. The result depends only on the arguments.
  /// An `effort` of 1 is that of `-O3`.
  std::vector<Ranked> search(double effort = 1) const;

  /// The schedule must be valid.
  ir::Stmt lower(const Schedule& schedule) const;

 private:
  std::vector<Workload> workloads_;
  std::vector<CostModel> models_;
  codegen::Target target_;
};

}  // namespace tir2cl::schedule
