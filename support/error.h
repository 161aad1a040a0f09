#pragma once

#include <stdexcept>

namespace tir2cl {

/// A fault in a file or value that the user gave. Exit status 1.
struct InputError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// A request that makes no sense whatever the files hold. Exit status 2.
struct UsageError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// A failure of a device, its driver or the connection to it. Exit status 3.
struct DeviceError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// The caller asked for a long call to stop.
struct Cancelled : std::runtime_error {
  Cancelled() : std::runtime_error("cancelled") {}
};

}  // namespace tir2cl
