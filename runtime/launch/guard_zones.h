#pragma once

#include <cstddef>
#include <optional>

#include "runtime/device.h"
#include "runtime/function.h"

namespace tir2cl::runtime {

/// One allocation that holds a buffer between two zones of canaries, which are elements with a known value:
///
///   | front zone | the buffer | back zone |
///
/// Kernels get a sub-buffer that starts after the front zone. A canary that has changed shows a store out of bounds.
class GuardZones {
 public:
  /// Allocates room for `buffer`, whose elements are of `dtype` and which holds the variable at `position`.
  GuardZones(Device& device, const AllocateRequest& buffer, DType dtype, size_t position);

  /// The request for the sub-buffer that kernels use.
  AllocateRequest buffer() const { return part_from(zone_bytes_); }

  /// Looks for canaries that have changed, and restores them.
  std::optional<StrayStore> inspect();

 private:
  /// The canaries of one zone that had another value, by their indices within the zone.
  struct Changes {
    size_t count = 0;
    size_t first = 0;
    size_t last = 0;
  };

  AllocateRequest part_from(size_t offset) const;
  /// Sets every canary of the zone that starts at `offset` in `memory`.
  Changes renew(Handle memory, size_t offset);

  Device& device_;
  size_t position_;
  Scalar canary_;
  size_t buffer_bytes_;
  size_t zone_bytes_;
  OwnedHandle whole_;
  /// A device copies only the first bytes of a buffer, so this sub-buffer starts at, or just before, the back zone.
  OwnedHandle back_;
};

}  // namespace tir2cl::runtime
