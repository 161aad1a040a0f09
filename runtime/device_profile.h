#pragma once

#include <string>
#include <string_view>

#include "runtime/device.h"

// A profile is what a device says of itself, as JSON. `tir2cl devices` writes profiles, and `--target FILE` reads one.
namespace tir2cl::runtime {

/// One JSON object. `remote` is how the device was reached.
std::string to_profile(const DeviceInfo& device, std::string_view remote);

/// Reads one such object, or a list that has just one. Throws InputError.
DeviceInfo parse_profile(std::string_view text);

}  // namespace tir2cl::runtime
