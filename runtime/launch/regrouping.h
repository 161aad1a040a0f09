#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/device.h"
#include "runtime/plan/schedule.h"

// Launching a kernel in smaller work-groups than its plan has, without its noticing.
namespace tir2cl::runtime {

/// Whether the plan allows other groups, and the source, which may have been edited, shares nothing within one.
bool can_regroup(const Launch& launch, std::string_view source);

/// The largest group of at most `limit` work-items that suits the device, divides the launch, and is on no axis
/// larger than planned.
std::vector<uint64_t> fit_group(const DeviceInfo& device, const ScheduledLaunch& launch, uint64_t limit);

/// Text to put before a kernel so that it sees groups of `planned`, whichever it is launched with.
std::string regroup_prelude(std::span<const uint64_t> planned);

}  // namespace tir2cl::runtime
