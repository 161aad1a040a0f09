#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "runtime/device.h"
#include "runtime/plan/schedule.h"

// Compares what a schedule asks for with what a device and its built kernels allow. The checks throw DeviceError,
// which names the kernel or the variable, the request and the limit.
namespace tir2cl::runtime {

void check_memory(const DeviceInfo& device, const Variable& variable, const AllocateRequest& request);
void check_arguments(const DeviceInfo& device, const Schedule& schedule, const ScheduledLaunch& launch);
void check_local_memory(const DeviceInfo& device, const Launch& launch, const KernelInfo& kernel);

/// For a kernel that did not build: throws if the reason is a type that the device lacks.
void check_types(const DeviceInfo& device, const Launch& launch, std::string_view source);

/// The number of work-items in a group.
inline uint64_t group_size(std::span<const uint64_t> local) {
  uint64_t size = 1;
  for (const uint64_t extent : local) {
    if (__builtin_mul_overflow(size, extent, &size)) return UINT64_MAX;
  }
  return size;
}

/// The device's limit that a group exceeds, as in "the device allows 256", or nothing.
std::string exceeded_group_limit(const DeviceInfo& device, std::span<const uint64_t> local);

}  // namespace tir2cl::runtime
