#include "schedule/footprint.h"

#include <algorithm>
#include <span>

namespace tir2cl::schedule {

Footprint& Footprint::add(const Counter& counter, double count) {
  for (const Run& run : counter.runs) {
    const double taken = std::min(count, run.count);
    count /= taken;
    const double stride = access_.strides[run.axis] * run.step;
    if (stride > 0 && taken > 1 && size_ < kMaxSteps) steps_[size_++] = {stride, taken};
  }
  return *this;
}

double Footprint::blocks(double granule) {
  const std::span steps(steps_.data(), size_);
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
