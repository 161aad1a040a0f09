#pragma once

#include <array>
#include <cmath>

#include "schedule/nest.h"

namespace tir2cl::schedule {

/// Estimates how much of a tensor an access touches while some counters run.
class Footprint {
 public:
  explicit Footprint(const Access& access) : access_(access) {}

  /// Lets the counter take its first `count` steps, or all of them.
  Footprint& add(const Counter& counter, double count = HUGE_VAL);

  /// The number of blocks of `granule` neighbouring elements that are touched. Windows that overlap count once.
  double blocks(double granule) const { return blocks(access_.strides, granule); }

  /// The same for blocks of `bytes`, which in a texture are `rows` high.
  double tiles(double bytes, double rows) const;

 private:
  double blocks(const std::vector<double>& strides, double granule) const;

  static constexpr size_t kMaxSteps = 48;

  const Access& access_;
  std::array<Run, kMaxSteps> runs_;
  size_t size_ = 0;
};

}  // namespace tir2cl::schedule
