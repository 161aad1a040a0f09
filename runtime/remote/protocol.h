#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "runtime/bytes.h"
#include "runtime/device.h"

// What a client and a runner say to each other. The runner starts with a greeting line. After that each request is a
// `Request` code and its arguments, and each reply is a `Status` and then the result or a message.
namespace tir2cl::runtime {
namespace remote {

/// It ends in the protocol's number, which goes up with any change to this file.
inline constexpr std::string_view kGreeting = "tir2cl-runner protocol 4";

/// From `Allocate` on these are the members of `Device`. `Release` gets no reply.
enum class Request : uint8_t {
  List,
  Open,
  Allocate,
  Layout,
  Write,
  Read,
  Build,
  Binary,
  Bind,
  Run,
  Release,
  BuildAll,
  Call
};

enum class Status : uint8_t { Done, InputFault, DeviceFault };

/// A `Call` has a RunRequest, a list of these to write and one to read, and then the bytes to write. Its reply has the
/// bytes that were read, and then the RunResult. Unless the launches are timed, its one time is that of the whole call
/// by the runner's wall clock.
struct CopySize {
  Handle memory = 0;
  uint64_t bytes = 0;
};
void fields(auto& archive, CopySize& v) { archive(v.memory, v.bytes); }

inline std::string_view as_text(std::span<const std::byte> bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

}  // namespace remote

template <>
inline constexpr auto kLastValue<remote::Request> = remote::Request::Call;
template <>
inline constexpr auto kLastValue<remote::Status> = remote::Status::DeviceFault;
template <>
inline constexpr auto kLastValue<DType> = DType::Float64;
template <>
inline constexpr auto kLastValue<MemoryKind> = MemoryKind::Image2DArray;

void fields(auto& archive, Scalar& v) { archive(v.dtype, v.bits); }
void fields(auto& archive, AllocateRequest& v) {
  archive(v.kind, v.bytes, v.texel, v.extents, v.filler, v.parent, v.offset, v.row_pitch);
}
void fields(auto& archive, BuildRequest& v) { archive(v.kernel, v.source, v.options, v.binary, v.cache); }
void fields(auto& archive, LaunchRequest& v) { archive(v.kernel, v.args, v.global, v.local); }
void fields(auto& archive, RunRequest& v) { archive(v.sequence, v.first, v.count, v.calls, v.timed); }
void fields(auto& archive, LaunchTime& v) { archive(v.start, v.duration); }
void fields(auto& archive, RunResult& v) { archive(v.times, v.group_refused); }

void fields(auto& archive, KernelInfo& v) {
  archive(v.handle, v.max_group_size, v.preferred_group_multiple, v.local_memory_bytes, v.private_memory_bytes,
          v.compiled, v.log, v.program_kernels);
}

void fields(auto& archive, DeviceInfo& v) {
  archive(v.name, v.vendor, v.version, v.driver, v.platform_version, v.extensions, v.is_gpu, v.fp16, v.fp64, v.images,
          v.compute_units, v.max_group_size, v.max_group_extents, v.local_memory_bytes, v.global_memory_bytes,
          v.max_allocation_bytes, v.max_image, v.max_read_images, v.max_write_images, v.max_argument_bytes,
          v.image_row_alignment);
}

}  // namespace tir2cl::runtime
