#pragma once

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include <memory>
#include <string>
#include <string_view>
#include <type_traits>

namespace tir2cl::runtime::opencl {

// clang-format off
#define TIR2CL_OPENCL_FUNCTIONS(X)                                                                                     \
  X(GetPlatformIDs) X(GetPlatformInfo) X(GetDeviceIDs) X(GetDeviceInfo) X(CreateContext) X(RetainContext)              \
  X(ReleaseContext) X(CreateCommandQueue) X(RetainCommandQueue) X(GetCommandQueueInfo) X(ReleaseCommandQueue)          \
  X(CreateBuffer) X(CreateSubBuffer) X(CreateImage) X(RetainMemObject) X(GetMemObjectInfo) X(GetImageInfo)             \
  X(ReleaseMemObject)                                                                                                  \
  X(EnqueueFillBuffer) X(EnqueueWriteBuffer) X(EnqueueReadBuffer) X(EnqueueWriteImage) X(EnqueueReadImage)             \
  X(CreateProgramWithSource) X(CreateProgramWithBinary) X(BuildProgram) X(GetProgramInfo) X(GetProgramBuildInfo)       \
  X(ReleaseProgram) X(CreateKernel) X(GetKernelInfo) X(GetKernelWorkGroupInfo) X(SetKernelArg) X(ReleaseKernel)        \
  X(EnqueueNDRangeKernel) X(Finish) X(GetEventInfo) X(GetEventProfilingInfo) X(ReleaseEvent)
// clang-format on

/// The entry points that we use, all from OpenCL 1.2.
struct Api {
// NOLINTNEXTLINE(bugprone-macro-parentheses): the argument is declared.
#define TIR2CL_DECLARE(name) decltype(&::cl##name) name = nullptr;
  TIR2CL_OPENCL_FUNCTIONS(TIR2CL_DECLARE)
#undef TIR2CL_DECLARE
};

/// Opens the OpenCL library on first use: $TIR2CL_OPENCL_LIBRARY, or else one that the process has already, the ICD
/// loader, or an Android vendor's. Throws DeviceError, which lists what was tried.
const Api& cl();

/// As in "CL_INVALID_VALUE (-30)".
std::string status_name(cl_int status);

/// Throws DeviceError unless `status` is success. `kernel` names the kernel concerned, if there is one.
void check(cl_int status, std::string_view call, std::string_view kernel = {});

template <auto kRelease>
struct Releaser {
  void operator()(auto* object) const { (cl().*kRelease)(object); }
};
template <class Pointer, auto kRelease>
using Owned = std::unique_ptr<std::remove_pointer_t<Pointer>, Releaser<kRelease>>;

using OwnedContext = Owned<cl_context, &Api::ReleaseContext>;
using OwnedQueue = Owned<cl_command_queue, &Api::ReleaseCommandQueue>;
using OwnedMemory = Owned<cl_mem, &Api::ReleaseMemObject>;
using OwnedProgram = Owned<cl_program, &Api::ReleaseProgram>;
using OwnedKernel = Owned<cl_kernel, &Api::ReleaseKernel>;
using OwnedEvent = Owned<cl_event, &Api::ReleaseEvent>;

/// The answer of a `clGet...Info` function, given its arguments up to the name of the property.
template <class T, class Function, class... Args>
T query(std::string_view call, Function function, Args... args) {
  T value{};
  if constexpr (std::is_same_v<T, std::string>) {
    size_t size = 0;
    check(function(args..., 0, nullptr, &size), call);
    value.resize(size + 1);
    check(function(args..., value.size(), value.data(), nullptr), call);
    value.resize(value.find('\0'));
  } else {
    // NOLINTNEXTLINE(bugprone-sizeof-expression): T may be a handle.
    check(function(args..., sizeof(T), &value, nullptr), call);
  }
  return value;
}

}  // namespace tir2cl::runtime::opencl

/// Calls an entry point that returns a status, and checks that.
#define TIR2CL_CL(name, ...) \
  ::tir2cl::runtime::opencl::check(::tir2cl::runtime::opencl::cl().name(__VA_ARGS__), "cl" #name)

#define TIR2CL_CL_QUERY(type, name, ...) \
  ::tir2cl::runtime::opencl::query<type>("cl" #name, ::tir2cl::runtime::opencl::cl().name, __VA_ARGS__)
