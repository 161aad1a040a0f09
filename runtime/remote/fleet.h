#pragma once

#include <string>
#include <vector>

#include "runtime/device.h"

namespace tir2cl::runtime::remote {

/// The devices that one remote stands for.
struct Fleet {
  std::vector<DeviceOptions> members;
  /// For the user: which phones were left out, and why.
  std::vector<std::string> notes;
};

/// Gives `adb:all` an entry for each attached phone of the commonest model, among those that have a device of
/// `options.name`; and `rpc://` an entry for each server that is free, or one that will wait for a server.
/// Any other remote stands for itself. Throws DeviceError if there is no device.
Fleet expand(const DeviceOptions& options);

}  // namespace tir2cl::runtime::remote
