#include "runtime/launch/guard_zones.h"

#include <algorithm>
#include <cstring>

namespace tir2cl::runtime {
namespace {

/// A sub-buffer must start at a multiple of CL_DEVICE_MEM_BASE_ADDR_ALIGN, which is at most 512 bytes in practice.
constexpr size_t kAlignment = 4096;

/// A zone is as long as its buffer, within these bounds, so that it also catches an index that is off by many rows.
constexpr size_t kMinZoneBytes = size_t{64} << 10;
constexpr size_t kMaxZoneBytes = size_t{4} << 20;

/// A value that no kernel is likely to store. The typical stray store is `B[i] = f(A[i])` with `i` too large, so each
/// variable has a canary of its own, and a NaN is a signalling one, which any arithmetic changes.
Scalar canary_for(DType dtype, size_t position, uint8_t filler) {
  const uint64_t tag = 2 + position % 13;
  // TVM's kernels multiply what they read past a buffer by zero, so they need a finite number: this is a denormal.
  if (filler != 0xFF && is_float(dtype)) return {dtype, tag};
  if (dtype == DType::Float16) return {dtype, 0xFD00 | tag};
  if (dtype == DType::Float32) return {dtype, 0xFFA00000 | tag};
  if (dtype == DType::Float64) return {dtype, 0xFFF4000000000000 | tag};
  return {dtype, (0xA5A5A5A5A5A5A5A0 >> (64 - 8 * byte_size(dtype))) ^ tag};
}

}  // namespace

GuardZones::GuardZones(Device& device, const AllocateRequest& buffer, DType dtype, size_t position)
    : device_(device),
      position_(position),
      canary_(canary_for(dtype, position, buffer.filler)),
      buffer_bytes_(buffer.bytes),
      zone_bytes_(std::clamp(buffer_bytes_, kMinZoneBytes, kMaxZoneBytes) / kAlignment * kAlignment),
      whole_(device, device.allocate({.bytes = buffer_bytes_ + 2 * zone_bytes_, .filler = buffer.filler})),
      back_(device, device.allocate(part_from(zone_bytes_ + buffer_bytes_ - buffer_bytes_ % kAlignment))) {
  inspect();
}

AllocateRequest GuardZones::part_from(size_t offset) const {
  return {.bytes = buffer_bytes_ + 2 * zone_bytes_ - offset, .parent = whole_.get(), .offset = offset};
}

GuardZones::Changes GuardZones::renew(Handle memory, size_t offset) {
  std::vector<std::byte> bytes(offset + zone_bytes_);
  device_.read(memory, bytes);
  const size_t width = byte_size(canary_.dtype);
  Changes changes;
  for (size_t index = 0; index < zone_bytes_ / width; ++index) {
    std::byte* element = &bytes[offset + index * width];
    if (std::memcmp(element, &canary_.bits, width) == 0) continue;
    std::memcpy(element, &canary_.bits, width);
    if (changes.count++ == 0) changes.first = index;
    changes.last = index;
  }
  if (changes.count > 0) device_.write(memory, bytes);
  return changes;
}

std::optional<StrayStore> GuardZones::inspect() {
  const Changes front = renew(whole_.get(), 0);
  const Changes back = renew(back_.get(), buffer_bytes_ % kAlignment);
  if (front.count + back.count == 0) return std::nullopt;
  const size_t width = byte_size(canary_.dtype);
  const int64_t element = back.count > 0 ? static_cast<int64_t>(buffer_bytes_ / width + back.first)
                                         : -static_cast<int64_t>(zone_bytes_ / width - front.last);
  return StrayStore{position_, element, front.count + back.count};
}

}  // namespace tir2cl::runtime
