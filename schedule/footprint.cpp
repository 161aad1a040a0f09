#include "schedule/footprint.h"

#include <algorithm>
#include <span>

namespace tir2cl::schedule {

Footprint& Footprint::add(const Counter& counter, double count) {
  for (const Run& run : counter.runs) {
    const double taken = std::min(count, run.count);
    count /= taken;
    if (access_.strides[run.axis] > 0 && taken > 1 && size_ < kMaxSteps) runs_[size_++] = {run.axis, taken, run.step};
  }
  return *this;
}

double Footprint::tiles(double bytes, double rows) const {
  const double elements = bytes / access_.tensor->type.bytes();
  if (access_.row_strides.empty()) return blocks(elements);
  return blocks(access_.column_strides, elements / rows) * blocks(access_.row_strides, rows);
}

double Footprint::blocks(const std::vector<double>& strides, double granule) const {
  struct Step {
    double stride;
    double count;
  };
  std::array<Step, kMaxSteps> all;
  size_t size = 0;
  for (const Run& run : std::span(runs_.data(), size_)) {
    if (strides[run.axis] > 0) all[size++] = {strides[run.axis] * run.step, run.count};
  }
  const std::span steps(all.data(), size);
  std::ranges::sort(steps, {}, &Step::stride);
  // The shortest strides make one stretch without a block's worth of gap.
  auto step = steps.begin();
  double span = 1;
  for (; step != steps.end() && (step->stride <= span || step->stride < granule); ++step)
    span += (step->count - 1) * step->stride;
  constexpr double kRoundingError = 1e-6;
  span = std::floor(span + kRoundingError);
  double count = std::ceil(span / granule);
  // Each longer stride either repeats all that came before, or only stretches it.
  for (; step != steps.end(); ++step) {
    const bool overlaps = step->stride < span;
    const double stretched = overlaps ? span + (step->count - 1) * step->stride : step->count * step->stride;
    count *= overlaps ? std::min(stretched / span, step->count) : step->count;
    span = stretched;
  }
  return count;
}

}  // namespace tir2cl::schedule
