#include "runtime/launch/regrouping.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "runtime/text.h"

namespace tir2cl::runtime {

bool can_regroup(const Launch& launch, std::string_view source) {
  return launch.regroup && !any_word(source, [](std::string_view word) {
           constexpr std::array<std::string_view, 5> kWords{"barrier", "local", "__local", "get_local_linear_id",
                                                            "get_enqueued_local_size"};
           return std::ranges::find(kWords, word) != kWords.end() || word.starts_with("work_group_") ||
                  word.find("sub_group") != std::string_view::npos;
         });
}

std::vector<uint64_t> fit_group(const DeviceInfo& device, const ScheduledLaunch& launch, uint64_t limit) {
  std::vector<uint64_t> local;
  limit = std::min(limit, device.max_group_size);
  for (size_t axis = 0; axis < launch.local.size(); ++axis) {
    uint64_t extent = std::max<uint64_t>(std::min({launch.local[axis], device.max_group_extents.at(axis), limit}), 1);
    while (launch.global[axis] % extent != 0) --extent;
    local.push_back(extent);
    limit /= extent;
  }
  return local;
}

std::string regroup_prelude(std::span<const uint64_t> planned) {
  std::string extent;
  for (size_t axis = 0; axis < planned.size(); ++axis) extent += fmt::format("(d) == {} ? {} : ", axis, planned[axis]);
  // Some drivers have these as macros already.
  return fmt::format(R"(#undef get_local_size
#undef get_local_id
#undef get_group_id
#undef get_num_groups
#define get_local_size(d) ((size_t)({}1))
#define get_local_id(d) (get_global_id(d) % get_local_size(d))
#define get_group_id(d) (get_global_id(d) / get_local_size(d))
#define get_num_groups(d) (get_global_size(d) / get_local_size(d))
#define reqd_work_group_size(x, y, z)
#line 1
)",
                     extent);
}

}  // namespace tir2cl::runtime
