#pragma once

#include <span>

#include "runtime/device.h"
#include "runtime/opencl/api.h"

namespace tir2cl::runtime::opencl {

/// A buffer or an RGBA image. A blocking copy returns once it has finished with the host's bytes.
class Memory {
 public:
  Memory(cl_context context, cl_command_queue queue, const AllocateRequest& request);
  /// The sub-buffer of `parent` that the request describes, or an image over such a sub-buffer.
  Memory(cl_context context, std::shared_ptr<Memory> parent, const AllocateRequest& request);

  /// Retains an application's object. Throws InputError for a kind or format that no plan uses.
  Memory(cl_context context, cl_mem adopted);

  cl_mem get() const { return memory_.get(); }
  const AllocateRequest& layout() const { return layout_; }
  void write(cl_command_queue queue, std::span<const std::byte> bytes, cl_bool is_blocking = CL_TRUE) const;
  void read(cl_command_queue queue, std::span<std::byte> bytes, cl_bool is_blocking = CL_TRUE) const;

 private:
  void check_copy(size_t bytes) const;
  std::array<size_t, 3> region() const;

  AllocateRequest layout_;
  std::shared_ptr<Memory> parent_;
  OwnedMemory memory_;
};

/// The name of the channel type for `dtype`, as in `CL_HALF_FLOAT`.
std::string_view channel_type_name(DType dtype);

}  // namespace tir2cl::runtime::opencl
