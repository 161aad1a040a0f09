// Lays out a cached operand. The group fetches the operand in the order of its tensor, so that the reads coalesce, and
// stores it in the order of its readers, so that neighbouring work-items later read neighbouring vectors:
//
//   [the other factors, in the order of fetching] [padding] [work-items] [one work-item's vector]
//
// Where the two orders differ, the fetch writes down a column. One vector of padding after each row then sends
// neighbouring work-items to different banks.
//
// The windows of neighbouring outputs overlap, so 8 outputs with 3 taps each are kept as one dimension of 10.

#include "schedule/cache_layout.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace tir2cl::schedule {
namespace {

constexpr int64_t kMaxFetchWidth = 8;

/// How far a step of the factor moves the operand's largest read. The fields of a packed word do not move it, and come
/// first. A factor that only conditions or smaller reads depend on comes last.
double stride_of(const Operand& operand, const Counter& factor) {
  const Access& access = operand.reads[0];
  for (const Run& run : factor.runs) {
    if (access.strides[run.axis] > 0) return access.strides[run.axis] * run.step;
  }
  return access.tensor->type.is_integer() && (factor.axes & operand.guarded_by) == 0 ? 0 : HUGE_VAL;
}

/// The innermost factors of an axis, which together step through neighbouring points of it.
Dimension run_of(size_t axis, const std::vector<Counter>& factors) {
  Dimension run;
  for (size_t i = 0; i < factors.size(); ++i) {
    if ((factors[i].axes & only(axis)) == 0) continue;
    if (factors[i].axes != only(axis) || factors[i].has_tail || factors[i].kind == Action::Vectorize) break;
    run.factors.emplace_back(i, run.counter.extent);
    run.counter.extent *= factors[i].extent;
  }
  return run;
}

std::vector<Dimension> dimensions_of(const Operand& operand, const Nest& nest) {
  const std::vector<Counter>& factors = nest.factors;
  std::vector<Dimension> dimensions;
  std::vector<bool> is_placed(factors.size());
  const auto steps = nest.steps_after_sum_lanes(operand.type().bytes());
  if (steps && (factors[0].axes & operand.axes) != 0) {
    Dimension& both = dimensions.emplace_back(Dimension{factors[0], {{0, 1}, {*steps, factors[0].extent}}});
    both.counter.extent *= factors[*steps].extent;
    both.counter.runs[0].count = static_cast<double>(both.counter.extent);
    is_placed[0] = is_placed[*steps] = true;
  }
  for (const Window& window : operand.windows) {
    Dimension taps = run_of(window.reduction, factors);
    const Dimension outputs = run_of(window.spatial, factors);
    // The fetch takes the first tap past its end, where the guard of a tail would turn it off.
    const auto is_tail = [&](const Counter& factor) {
      return factor.has_tail && (factor.axes & only(window.reduction)) != 0;
    };
    if (outputs.factors.empty() || taps.counter.extent <= window.stride || std::ranges::any_of(factors, is_tail))
      continue;
    for (const auto& [factor, step] : outputs.factors) taps.factors.emplace_back(factor, step * window.stride);
    taps.counter.extent += (outputs.counter.extent - 1) * window.stride;
    taps.counter.axis = window.reduction;
    taps.counter.axes = only(window.reduction) | only(window.spatial);
    taps.counter.runs = {{window.reduction, static_cast<double>(taps.counter.extent), 1}};
    for (const auto& member : taps.factors) is_placed[member.first] = true;
    dimensions.push_back(std::move(taps));
  }
  for (size_t i = 0; i < factors.size(); ++i) {
    if (!is_placed[i] && factors[i].is_in(0) && (factors[i].axes & operand.axes) != 0)
      dimensions.push_back({factors[i], {{i, 1}}});
  }
  std::ranges::stable_sort(dimensions, {}, [&](const Dimension& each) { return stride_of(operand, each.counter); });
  return dimensions;
}

}  // namespace

bool lay_out(Cache& cache, const Operand& operand, const Nest& nest, int64_t most) {
  const std::vector<Counter>& factors = nest.factors;
  std::vector<Dimension>& dimensions = cache.dimensions = dimensions_of(operand, nest);
  for (const Dimension& dimension : dimensions) {
    cache.elements *= dimension.counter.extent;
    if (cache.elements > most) return false;
  }
  if (dimensions.empty()) return true;
  const int64_t widest = std::min(kVectorBytes / operand.type().bytes(), kMaxFetchWidth);
  const Counter& first = dimensions[0].counter;
  if (stride_of(operand, first) <= 1) cache.fetch_width = std::gcd(first.extent, widest);

  int64_t& size = cache.padded_elements;
  const auto place = [&](Dimension& dimension) {
    if (dimension.stride == 0) dimension.stride = std::exchange(size, size * dimension.counter.extent);
  };
  // A work-item reads its lanes as one vector. Without lanes, any steps that it has written out will do.
  auto vector =
      std::ranges::find(dimensions, Action::Vectorize, [](const Dimension& each) { return each.counter.kind; });
  if (vector == dimensions.end()) {
    vector = std::ranges::find_if(
        dimensions, [](const Dimension& each) { return each.counter.is_unrolled() && each.counter.extent % 2 == 0; });
  }
  if (vector != dimensions.end()) {
    place(*vector);
    cache.read_width = std::gcd(size, widest);
  }
  for (size_t i = 0; i < factors.size(); ++i) {
    for (Dimension& dimension : dimensions) {
      if (factors[i].is_work_item() &&
          std::ranges::count(dimension.factors, i, [](const auto& each) { return each.first; }) > 0)
        place(dimension);
    }
  }
  // The dimension along which neighbouring work-items fetch.
  const Dimension& across = dimensions[first.extent > cache.fetch_width || dimensions.size() == 1 ? 0 : 1];
  const auto hits_one_bank = [&](int64_t stride) {
    return stride > cache.read_width && stride / cache.read_width % 2 == 0;
  };
  if (across.stride == 0 && hits_one_bank(size)) size += cache.read_width;
  std::ranges::for_each(dimensions, place);
  // In a transpose the fetch runs along work-items that are not the nearest neighbours.
  if (const int64_t row = across.stride; hits_one_bank(row)) {
    for (Dimension& dimension : dimensions) dimension.stride += dimension.stride / row * cache.read_width;
    size += size / row * cache.read_width;
  }
  return true;
}

}  // namespace tir2cl::schedule
