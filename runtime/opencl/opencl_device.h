#pragma once

#include <memory>
#include <string_view>

#include "runtime/device.h"

// OpenCL's own definitions of `cl_command_queue` and `cl_mem`, so that its headers and their version stay the
// includer's choice.
struct _cl_command_queue;
struct _cl_mem;

namespace tir2cl::runtime {

/// OpenCL in this process, which can therefore share objects with the application.
class OpenCLDevice : public Device {
 public:
  /// Makes a context and a queue on the device that `name` selects. Handles count up from `first_handle`.
  static std::shared_ptr<OpenCLDevice> open(std::string_view name = {}, Handle first_handle = 1);

  /// Works on the application's own queue, which must be in order, and which needs profiling for timed runs.
  static std::shared_ptr<OpenCLDevice> on_queue(_cl_command_queue* queue);

  /// The device's queue. Its context is the one that adopted memory must belong to.
  virtual _cl_command_queue* queue() const = 0;

  /// A handle for the application's buffer or RGBA image, which is retained until the handle is released.
  /// Its flags must allow what the kernels do with it.
  virtual Handle adopt(_cl_mem* memory) = 0;
};

}  // namespace tir2cl::runtime
