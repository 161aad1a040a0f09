#pragma once

#include <vector>

#include "schedule/features.h"

namespace tir2cl::schedule {

/// How long a kernel should take, and why.
struct Estimate {
  double microseconds = 0;
  /// The cycles that each limit would take alone: issuing instructions, a unit's memory pipeline, the last cache,
  /// memory, and the waits that too few waves leave uncovered.
  double issue = 0;
  double pipeline = 0;
  double cache = 0;
  double memory = 0;
  double latency = 0;
  /// Of one work-item, and the waves that a unit then holds.
  double registers = 0;
  double resident_waves = 0;
};

Estimate estimate(const Features& features, const Machine& machine);

/// The cost model for one kernel on one device. It starts from a Machine's figures, and learns from measurements where
/// those are wrong: a ridge regression over the logarithms of the features gives a factor for each estimate.
class CostModel {
 public:
  explicit CostModel(const Machine& machine) : machine_(machine) {}

  const Machine& machine() const { return machine_; }
  double microseconds(const Features& features) const;

  /// Takes in a measurement, which counts from the next `refit` on.
  void observe(const Features& features, double microseconds);
  void refit();

 private:
  struct Observation {
    std::vector<double> inputs;
    /// The logarithm of the measured time over the estimate.
    double error = 0;
    double microseconds = 0;
  };

  Machine machine_;
  std::vector<Observation> observations_;
  /// One of each for every input. They are empty before the first fit.
  std::vector<double> means_, weights_;
  double mean_error_ = 0;
};

}  // namespace tir2cl::schedule
