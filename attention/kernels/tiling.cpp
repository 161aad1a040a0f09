#include "attention/kernels/tiling.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "attention/kernels/blocks.h"
#include "attention/kernels/streaming.h"

namespace tir2cl::attention {
namespace {

constexpr int64_t kMostStreamedRows = 16;
/// The multiply-adds of one trip of a loop. Drivers take long to compile more.
constexpr int64_t kLongestLoop = 1024;
constexpr int64_t kLargestValue = 1024;
/// Only such a group fits beside any number of registers, except on NVIDIA's GPUs, whose compiler is told its size.
constexpr int64_t kPortableGroup = 256;

double distance(const Tiling& a, const Tiling& b) {
  const auto scale = [](int64_t value) { return std::log2(std::max(static_cast<double>(value), 0.5)); };
  double sum = 0;
  for (const auto& [name, member, weight] : kParameters) sum += weight * std::abs(scale(a.*member) - scale(b.*member));
  return sum;
}

/// Whether a work-item's share is neither too small to hide its reads nor too large for its registers.
bool is_sensible(const Attention& attention, const Tiling& tiling, const codegen::Target& target) {
  const int64_t registers = std::min<int64_t>(target.declares_group_size ? 200 : 100, 65536 / tiling.items);
  if (is_streamed(attention)) {
    const int64_t keys = tiling.keys * attention.depths() / tiling.items;
    const int64_t values = tiling.keys * attention.columns() / tiling.slices / tiling.items;
    const int64_t products = tiling.rows * tiling.keys * tiling.lanes / tiling.items;
    if (tiling.prefetch != 0 && tiling.unroll > 1) return false;
    return tiling.prefetch * ((keys + values) / 2 + products) + tiling.rows * 8 <= registers + 16;
  }
  const int64_t fetched = tiling.keys * tiling.depths / tiling.items;
  const int64_t held = tiling.rows * (tiling.keys + attention.columns()) / tiling.items;
  const int64_t item_rows = tiling.rows * tiling.lanes / tiling.items;
  const int64_t written_out =
      4 * tiling.unroll * tiling.rows * std::max(tiling.keys, attention.columns()) / tiling.items;
  return held + fetched * tiling.prefetch / 2 + 4 * item_rows <= registers && fetched <= 64 &&
         written_out <= kLongestLoop && 4 * tiling.unroll <= std::max<int64_t>(tiling.depths, 4);
}

}  // namespace

std::string to_string(const Tiling& tiling) {
  std::string text;
  for (const auto& [name, member, weight] : kParameters) {
    if (tiling.*member != Tiling().*member)
      text += fmt::format("{}{} {}", text.empty() ? "" : ", ", name, tiling.*member);
  }
  return text;
}

bool is_streamed(const Attention& attention) {
  return as_int(attention.row.extent).value_or(INT64_MAX) <= kMostStreamedRows;
}

bool is_valid(const Attention& attention, const Tiling& tiling, const codegen::Target& target) {
  const auto is_in_range = [&](const Parameter& each) {
    return tiling.*each.member >= Tiling().*each.member && tiling.*each.member <= kLargestValue;
  };
  const int64_t most_items =
      std::min({target.max_group_size, target.max_group_extents[0],
                target.declares_group_size && target.limited_by.empty() ? kLargestValue : kPortableGroup});
  if (!std::ranges::all_of(kParameters, is_in_range) || tiling.prefetch > 1 || tiling.items > most_items) return false;
  if (!is_streamed(attention)) return block_bytes(attention, tiling).value_or(INT64_MAX) <= target.local_memory_bytes;
  // Each of the two all-reduces takes a float for each row from each work-item, or from each of NVIDIA's warps.
  const int64_t partials = 2 * 4 * tiling.rows * (target.is_nvidia && target.sub_groups ? 32 : tiling.items);
  return streaming_bytes(attention, tiling).value_or(INT64_MAX) <= target.local_memory_bytes - partials;
}

std::vector<Tiling> tilings_near(const Attention& attention, const Tiling& preferred, const codegen::Target& target) {
  std::vector<Tiling> all{Tiling()};
  const auto vary = [&](int64_t Tiling::*member, const std::vector<int64_t>& values) {
    for (const Tiling& each : std::exchange(all, {})) {
      for (const int64_t value : values) all.emplace_back(each).*member = value;
    }
  };
  const auto divisors = [](int64_t number, int64_t least, int64_t most) {
    std::vector<int64_t> found;
    for (int64_t divisor = std::min(least, number); divisor <= most; ++divisor) {
      if (number % divisor == 0) found.push_back(divisor);
    }
    return found;
  };
  if (is_streamed(attention)) {
    vary(&Tiling::items, {64, 128, 256, 512, 1024});
    vary(&Tiling::rows, divisors(attention.row.extent->int_value, 1, 8));
    vary(&Tiling::keys, {16, 32, 64, 128, 256, 512, 1024});
    vary(&Tiling::lanes, {1, 2, 4, 8, 16});
    vary(&Tiling::unroll, {1, 2, 4});
    vary(&Tiling::slices, {1, 2, 3, 4, 5, 8});
    vary(&Tiling::splits, {1, 2, 4, 8, 16, 32});
  } else {
    vary(&Tiling::items, {32, 64, 128, 256});
    vary(&Tiling::rows, {8, 16, 32, 48, 64});
    vary(&Tiling::keys, {16, 32, 64, 128});
    vary(&Tiling::lanes, {4, 8, 16, 32});
    vary(&Tiling::depths, divisors(attention.depths(), 8, 128));
    vary(&Tiling::unroll, {1, 2, 4, 8});
  }
  vary(&Tiling::prefetch, {0, 1});
  std::vector<std::pair<double, Tiling>> ranked;
  for (const Tiling& each : all) {
    if (is_valid(attention, each, target) && is_sensible(attention, each, target))
      ranked.emplace_back(distance(each, preferred), each);
  }
  std::stable_sort(ranked.begin(), ranked.end(), [](const auto& a, const auto& b) { return a.first < b.first; });
  all.clear();
  for (const auto& [rank, each] : ranked) all.push_back(each);
  return all;
}

}  // namespace tir2cl::attention
