// Lays out a cached operand. The group fetches the operand in the order of its tensor, so that the reads coalesce, and
// stores it in the order of its readers, so that neighbouring work-items later read neighbouring vectors:
//
//   [the other factors, in the order of fetching] [padding] [work-items] [one work-item's vector]
//
// Where the two orders differ, the fetch writes down a column. One vector of padding after each row then sends
// neighbouring work-items to different banks.

#include "schedule/cache_layout.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace tir2cl::schedule {
namespace {

constexpr int64_t kMaxFetchWidth = 8;

/// How far a step of the factor moves the access. A factor that only conditions depend on comes last.
double stride_of(const Access& access, const Counter& factor) {
  for (const Run& run : factor.runs) {
    if (access.strides[run.axis] > 0) return access.strides[run.axis] * run.step;
  }
  return HUGE_VAL;
}

}  // namespace

bool lay_out(Cache& cache, const Operand& operand, const std::vector<Counter>& factors, int64_t most) {
  for (size_t i = 0; i < factors.size(); ++i) {
    if (!factors[i].is_in(0) || (factors[i].axes & operand.axes) == 0) continue;
    cache.factors.push_back(i);
    cache.elements *= factors[i].extent;
    if (cache.elements > most) return false;
  }
  if (cache.factors.empty()) return true;
  const Access& read = operand.reads[0];
  std::ranges::sort(cache.factors, {}, [&](size_t i) { return std::pair(stride_of(read, factors[i]), i); });
  const int64_t widest = std::min(kVectorBytes / operand.value->type.bytes(), kMaxFetchWidth);
  const Counter& first = factors[cache.factors[0]];
  if (stride_of(read, first) <= 1) cache.fetch_width = std::gcd(first.extent, widest);

  cache.strides.assign(cache.factors.size(), 0);
  int64_t& size = cache.padded_elements;
  const auto place = [&](size_t factor) {
    const auto position = std::ranges::find(cache.factors, factor) - cache.factors.begin();
    if (position < std::ssize(cache.factors) && cache.strides[position] == 0)
      cache.strides[position] = std::exchange(size, size * factors[factor].extent);
  };
  // A work-item reads its lanes as one vector. Without lanes, any steps that it has written out will do.
  auto vector = std::ranges::find(cache.factors, Action::Vectorize, [&](size_t i) { return factors[i].kind; });
  if (vector == cache.factors.end()) {
    vector = std::ranges::find_if(cache.factors,
                                  [&](size_t i) { return factors[i].is_unrolled() && factors[i].extent % 2 == 0; });
  }
  if (vector != cache.factors.end()) {
    place(*vector);
    cache.read_width = std::gcd(size, widest);
  }
  for (size_t i = 0; i < factors.size(); ++i) {
    if (factors[i].is_work_item()) place(i);
  }
  // The factor along which neighbouring work-items fetch.
  const size_t across = first.extent > cache.fetch_width || cache.factors.size() == 1 ? 0 : 1;
  const bool writes_a_column = cache.strides[across] == 0;
  if (writes_a_column && size > cache.read_width && size / cache.read_width % 2 == 0) size += cache.read_width;
  for (const size_t factor : cache.factors) place(factor);
  // In a transpose the fetch runs along work-items that are not the nearest neighbours.
  if (!writes_a_column && cache.strides[across] > cache.read_width &&
      cache.strides[across] / cache.read_width % 2 == 0) {
    const int64_t row = cache.strides[across];
    for (int64_t& stride : cache.strides) stride += stride / row * cache.read_width;
    size += size / row * cache.read_width;
  }
  return true;
}

}  // namespace tir2cl::schedule
