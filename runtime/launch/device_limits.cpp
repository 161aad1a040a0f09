#include "runtime/launch/device_limits.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "runtime/text.h"
#include "support/error.h"

namespace tir2cl::runtime {
namespace {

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

}  // namespace tir2cl::runtime
