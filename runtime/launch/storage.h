#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "runtime/device.h"
#include "runtime/launch/guard_zones.h"
#include "runtime/plan/packing.h"

namespace tir2cl::runtime {

/// The device memory of one variable, and the way that a row-major tensor lies in it.
class Storage {
 public:
  explicit Storage(Device& device) : device_(&device) {}

  /// Makes room for the variable, unless it has the right room already. Throws InputError if an image cannot hold
  /// its tensor, or attached memory does not suit. Gives whether the memory is new.
  bool resize(const ScheduledVariable& sized, size_t position, const FunctionOptions& options);

  /// In place of `resize`: lets the variable lie at the start of `block`, which must hold it.
  void place_in(const Storage& block, const ScheduledVariable& sized);
  /// Likewise, but the variable becomes a sub-buffer of `parent`, or an image over such a sub-buffer.
  void place_at(Handle parent, const Place& place, ScheduledVariable sized);

  /// Undoes `place_in` or `place_at`.
  void release() {
    owned_ = {};
    borrowed_ = 0;
  }

  /// Uses the caller's memory from the next `resize` on.
  void attach(Handle memory) { attached_ = memory; }
  bool is_attached() const { return attached_ != 0; }

  Handle handle() const { return is_attached() ? attached_ : borrowed_ != 0 ? borrowed_ : owned_.get(); }
  void write(std::span<const std::byte> tensor);
  void read(std::span<std::byte> tensor);

  /// The halves of `write` and `read` that are not the device's. A copy lasts until the next use of this object.
  Copy begin_write(std::span<const std::byte> tensor);
  Copy begin_read(std::span<std::byte> tensor);
  void end_read(std::span<std::byte> tensor) const;

  /// What the guard zones show, if there are any. They are then as new.
  std::optional<StrayStore> stray_store() { return guards_ ? guards_->inspect() : std::nullopt; }

 private:
  void check_attached(const AllocateRequest& needed);
  void check_size(size_t bytes) const;
  /// Whether the memory's first bytes are the tensor's, and can be copied alone.
  bool is_direct() const;
  void describe_tensor(const ScheduledVariable& sized);
  /// Where in the image the element that starts at byte `at` of the tensor lies.
  size_t place_in_image(size_t at) const;

  Device* device_;
  const Variable* variable_ = nullptr;
  size_t tensor_bytes_ = 0;
  /// For a tensor in a corner of its image: the bytes of a row, and the rows of a layer. Otherwise 0.
  size_t row_bytes_ = 0;
  size_t rows_ = 0;
  AllocateRequest layout_;
  std::optional<GuardZones> guards_;
  OwnedHandle owned_;
  Handle attached_ = 0;
  Handle borrowed_ = 0;
  /// A whole image, where that is more than the tensor.
  std::vector<std::byte> staging_;
};

}  // namespace tir2cl::runtime
