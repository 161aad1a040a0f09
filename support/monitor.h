#pragma once

#include <cstddef>
#include <functional>
#include <string_view>

#include "support/error.h"

namespace tir2cl {

/// A caller's view of a long call. Either member may be null, and may be called from any thread.
struct Monitor {
  /// Called after each function, with its name. Calls do not overlap.
  std::function<void(size_t done, size_t total, std::string_view name)> progress;
  /// Asked often. If it says yes, the call throws Cancelled.
  std::function<bool()> cancelled;

  void poll() const {
    if (cancelled && cancelled()) throw Cancelled();
  }
};

}  // namespace tir2cl
