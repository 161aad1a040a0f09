#pragma once

#include <cstddef>
#include <functional>
#include <string_view>

#include "support/error.h"

namespace tir2cl {

/// A caller's view of a long call. Each member may be null, and may be called from any thread.
struct Monitor {
  /// Called after each function, with its name. Calls do not overlap.
  std::function<void(size_t done, size_t total, std::string_view name)> progress;
  /// Asked often. If it says yes, the call throws Cancelled.
  std::function<bool()> cancelled;
  /// Called when a step that may take long begins, with the name of what is worked on and a phrase for the step.
  std::function<void(std::string_view name, std::string_view step)> activity = {};

  void begin(std::string_view name, std::string_view step) const {
    if (activity) activity(name, step);
  }

  void poll() const {
    if (cancelled && cancelled()) throw Cancelled();
  }
};

}  // namespace tir2cl
