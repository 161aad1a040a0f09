#include "runtime/device_limits.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "runtime/text.h"
#include "support/error.h"

namespace tir2cl::runtime {
namespace {

/// Whether any name or keyword outside the comments of `source` satisfies `test`.
template <class Test>
bool any_word(std::string_view source, Test test) {
  while (!source.empty()) {
    size_t length = std::find_if_not(source.begin(), source.end(), is_word_character) - source.begin();
    if (length > 0 && test(source.substr(0, length))) return true;
    if (source.starts_with("//")) length = source.find('\n');
    if (source.starts_with("/*")) length = source.find("*/", 2);
    source.remove_prefix(std::clamp<size_t>(length, 1, source.size()));
  }
  return false;
}

bool is_type(std::string_view word, std::string_view element) {
  return word.starts_with(element) && word.find_first_not_of("0123456789", element.size()) == std::string_view::npos;
}

}  // namespace

void check_memory(const DeviceInfo& device, const Variable& variable, const AllocateRequest& request) {
  if (variable.is_image() && !device.images) {
    throw DeviceError(fmt::format("`{}` is an image, and `{}` has none", variable.name, device.name));
  }
  constexpr std::array kExtents{"width", "height", "layer count"};
  for (size_t axis = 0; axis < variable.image.size(); ++axis) {
    if (request.extents[axis] <= device.max_image[axis]) continue;
    throw DeviceError(fmt::format("the image `{}` needs a {} of {}, but `{}` allows {}", variable.name, kExtents[axis],
                                  request.extents[axis], device.name, device.max_image[axis]));
  }
  if (request.bytes > device.max_allocation_bytes) {
    throw DeviceError(fmt::format("`{}` needs {} bytes, but `{}` allocates at most {} at once", variable.name,
                                  request.bytes, device.name, device.max_allocation_bytes));
  }
}

void check_arguments(const DeviceInfo& device, const Schedule& schedule, const ScheduledLaunch& launch) {
  uint64_t bytes = 0;
  uint64_t images = 0;
  for (const auto& arg : launch.args) {
    const auto* scalar = std::get_if<Scalar>(&arg);
    bytes += scalar != nullptr ? byte_size(scalar->dtype) : sizeof(uint64_t);
    if (scalar == nullptr && schedule.variables[std::get<size_t>(arg)].variable->is_image()) ++images;
  }
  if (bytes > device.max_argument_bytes) {
    throw DeviceError(fmt::format("{} takes {} arguments in {} bytes, but `{}` allows {} bytes", describe(*launch.step),
                                  launch.args.size(), bytes, device.name, device.max_argument_bytes));
  }
  if (device.images && images > device.max_read_images + device.max_write_images) {
    throw DeviceError(fmt::format("{} takes {} images, but `{}` allows {} to read and {} to write",
                                  describe(*launch.step), images, device.name, device.max_read_images,
                                  device.max_write_images));
  }
}

void check_local_memory(const DeviceInfo& device, const Launch& launch, const KernelInfo& kernel) {
  if (kernel.local_memory_bytes <= device.local_memory_bytes) return;
  throw DeviceError(fmt::format("{} needs {} bytes of local memory, but `{}` has {}", describe(launch),
                                kernel.local_memory_bytes, device.name, device.local_memory_bytes));
}

void check_types(const DeviceInfo& device, const Launch& launch, std::string_view source) {
  if (!device.fp64 && any_word(source, [](std::string_view word) { return is_type(word, "double"); })) {
    throw DeviceError(fmt::format("{} uses float64, which `{}` does not have", describe(launch), device.name));
  }
}

uint64_t group_size(std::span<const uint64_t> local) {
  uint64_t size = 1;
  for (const uint64_t extent : local) {
    if (__builtin_mul_overflow(size, extent, &size)) return UINT64_MAX;
  }
  return size;
}

std::string exceeded_group_limit(const DeviceInfo& device, std::span<const uint64_t> local) {
  if (group_size(local) > device.max_group_size)
    return fmt::format("`{}` allows {}", device.name, device.max_group_size);
  for (size_t axis = 0; axis < local.size(); ++axis) {
    if (local[axis] > device.max_group_extents.at(axis)) {
      return fmt::format("`{}` allows {} along axis {}", device.name, device.max_group_extents[axis], axis);
    }
  }
  return {};
}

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
