#pragma once

#include <map>
#include <vector>

#include "runtime/launch/storage.h"

namespace tir2cl::runtime {

/// The memory of the temporaries that have a `block`. Each block is as large as its largest member, unless packing
/// the members into one allocation saves much.
class Arena {
 public:
  explicit Arena(Device& device) : device_(device) {}

  /// Whether the variable lies here. Guard zones need a memory for each variable.
  static bool holds(const Variable& variable, const FunctionOptions& options) {
    return variable.block && !options.guard_buffers;
  }

  /// Sizes the blocks, and places their members, among `storage`, in them.
  void resize(const Schedule& schedule, const FunctionOptions& options, std::vector<Storage>& storage);

 private:
  Device& device_;
  std::map<uint32_t, Storage> blocks_;
  OwnedHandle packed_;
  size_t packed_bytes_ = 0;
};

}  // namespace tir2cl::runtime
