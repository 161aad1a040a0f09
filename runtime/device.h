#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "runtime/plan/plan.h"
#include "runtime/scalar.h"
#include "support/error.h"

namespace tir2cl::runtime {

struct DeviceInfo {
  /// "platform: device", which is what `--device` searches. An Adreno's has its model, even where the driver's
  /// own name for it has none.
  std::string name;
  std::string vendor;
  /// CL_DEVICE_VERSION, where an Adreno gives its model.
  std::string version;
  std::string driver;
  std::string platform_version;
  /// Separated by spaces.
  std::string extensions;
  bool is_gpu = false;
  bool fp16 = false;
  bool fp64 = false;
  bool images = false;
  uint64_t compute_units = 0;
  uint64_t max_group_size = 0;
  std::array<uint64_t, 3> max_group_extents{};
  uint64_t local_memory_bytes = 0;
  uint64_t global_memory_bytes = 0;
  uint64_t max_allocation_bytes = 0;
  /// Width, height and layers.
  std::array<uint64_t, 3> max_image{};
  uint64_t max_read_images = 0;
  uint64_t max_write_images = 0;
  uint64_t max_argument_bytes = 0;
  /// If not 0, a 2D image can be laid over a sub-buffer, and each of its rows then starts at a multiple of these bytes.
  uint64_t image_row_alignment = 0;

  bool has_extension(std::string_view extension) const;
  bool is_nvidia() const { return has_extension("cl_nv_device_attribute_query"); }
  /// Whether our kernels compute float16 in `half` here. NVIDIA's compiler can, though it does not report
  /// `cl_khr_fp16`. Elsewhere float16 is emulated in `float`, and its times say little about a phone's.
  bool has_native_half() const { return fp16 || is_nvidia(); }
  /// The number of an Adreno's model, as in 740, or 0 for any other device.
  int adreno_model() const;
};

/// The connection to a remote device broke, which says nothing of the kernel in hand. Every handle is lost.
struct DeviceLost : DeviceError {
  DeviceLost(const std::string& message, bool is_for_good) : DeviceError(message), is_for_good(is_for_good) {}
  /// True if connecting again has failed too. Otherwise the next request reaches the device, or another like it.
  bool is_for_good;
};

/// Names a buffer, an image, a kernel or a sequence on one device. It is never 0, and never used twice.
using Handle = uint64_t;

struct AllocateRequest {
  MemoryKind kind = MemoryKind::Buffer;
  /// Of a buffer, or of all of an image's texels.
  uint64_t bytes = 0;
  /// The channel type of an RGBA image, and its width, height and layers.
  DType texel = DType::Float32;
  std::array<uint64_t, 3> extents{1, 1, 1};
  /// The byte that the memory starts filled with.
  uint8_t filler = 0;
  /// If not 0, the buffer or image is no new memory, but the part of this buffer that starts `offset` bytes into it.
  Handle parent = 0;
  uint64_t offset = 0;
  /// For an image that has a parent: the bytes from the start of one row to the next.
  uint64_t row_pitch = 0;
  bool operator==(const AllocateRequest&) const = default;
};

struct BuildRequest {
  /// Empty selects the source's first kernel.
  std::string kernel;
  std::string source;
  std::string options;
  /// A program binary for this device, to load in place of the source.
  std::string binary;
  /// Whether to look in, and add to, the cache of binaries.
  bool cache = true;
};

/// What the driver tells of a built kernel.
struct KernelInfo {
  Handle handle = 0;
  uint64_t max_group_size = 0;
  uint64_t preferred_group_multiple = 0;
  uint64_t local_memory_bytes = 0;
  uint64_t private_memory_bytes = 0;
  /// False where it came from a binary.
  bool compiled = false;
  std::string log;
  /// Every kernel that the source defines.
  std::vector<std::string> program_kernels;
};

/// A launch with everything worked out.
struct LaunchRequest {
  Handle kernel = 0;
  std::vector<std::variant<Handle, Scalar>> args;
  std::vector<uint64_t> global;
  std::vector<uint64_t> local;
};

struct RunRequest {
  Handle sequence = 0;
  /// Which of the sequence's launches make one call.
  uint64_t first = 0;
  uint64_t count = 0;
  /// Calls follow each other with no wait between them, through a queue of bounded length.
  uint64_t calls = 1;
  bool timed = false;
};

/// One launch by the device's clock, in microseconds. Starts count from the first launch of the request.
struct LaunchTime {
  double start = 0;
  double duration = 0;
};

struct RunResult {
  /// For a timed request: the launches of the first call, then those of the second, and so on.
  std::vector<LaunchTime> times;
  /// The driver refused a work-group's size, and the run stopped there.
  bool group_refused = false;
};

/// The first bytes of a buffer, or the whole of an image, and their place on the host.
struct Copy {
  Handle memory = 0;
  std::span<std::byte> bytes;
};

/// Somewhere to run kernels: OpenCL in this process, in a child process or on a phone.
/// Requests and replies are plain data. Each has finished when it returns, may come from any thread, and throws
/// DeviceError on failure; source that does not compile, or that disagrees with its arguments, throws InputError.
class Device {
 public:
  virtual ~Device() = default;

  virtual const DeviceInfo& info() const = 0;

  virtual Handle allocate(const AllocateRequest& request) = 0;
  /// The kind and size of memory, as if it had been allocated here.
  virtual AllocateRequest layout(Handle memory) = 0;
  /// Copies the first bytes of a buffer, or the whole of an image.
  virtual void write(Handle memory, std::span<const std::byte> bytes) = 0;
  virtual void read(Handle memory, std::span<std::byte> bytes) = 0;

  virtual KernelInfo build(const BuildRequest& request) = 0;
  /// Builds in parallel. After a failure none of the kernels is left.
  virtual std::vector<KernelInfo> build_all(const std::vector<BuildRequest>& requests);
  virtual std::string binary(Handle kernel) = 0;

  /// Sets the arguments of a sequence of launches, once. It keeps its kernels and memory alive.
  virtual Handle bind(const std::vector<LaunchRequest>& launches) = 0;
  virtual RunResult run(const RunRequest& request) = 0;
  /// Writes, runs and reads, and waits only at the end.
  virtual RunResult call(std::span<const Copy> writes, const RunRequest& request, std::span<const Copy> reads);

  /// Frees what a handle names, if it still exists.
  virtual void release(Handle handle) noexcept = 0;
};

/// Releases its handle when it goes.
class OwnedHandle {
 public:
  OwnedHandle() = default;
  OwnedHandle(Device& device, Handle handle) : device_(&device), handle_(handle) {}
  OwnedHandle(OwnedHandle&& other) noexcept { swap(other); }
  OwnedHandle& operator=(OwnedHandle other) noexcept {
    swap(other);
    return *this;
  }
  ~OwnedHandle() {
    if (device_ != nullptr) device_->release(handle_);
  }
  Handle get() const { return handle_; }

 private:
  void swap(OwnedHandle& other) noexcept {
    std::swap(device_, other.device_);
    std::swap(handle_, other.handle_);
  }

  Device* device_ = nullptr;
  Handle handle_ = 0;
};

/// Which device to use, and how to reach it.
struct DeviceOptions {
  /// Selects the first device whose name contains this, in any letter case. Empty: a GPU, else any device.
  std::string name;
  /// `adb`, `adb:SERIAL`, `ssh:HOST` or `rpc://HOST:PORT/KEY`. Empty: this machine.
  std::string remote;
  /// Keeps a local driver in a child process, as a remote one always is. Then a crash or a hang is a DeviceError
  /// that names the kernel, every handle is lost, and the next request starts a fresh process.
  bool isolated = false;
  /// How long a child process or a remote may take over one request.
  double timeout_seconds = 300;
  /// The `tir2cl-runner` to start or to push; `tir2cl` itself also serves as a child process. Empty: for a remote
  /// $TIR2CL_RUNNER, and otherwise the runner that suits the machine, from beside this program or from the PATH.
  std::string runner;
  /// For an `rpc://` remote, a Python that can import TVM. Empty: $TIR2CL_PYTHON, or else `python3`.
  std::string python = {};
};

/// Throws DeviceError, which lists what there is, if nothing matches. Only this and `list_devices` load OpenCL.
std::shared_ptr<Device> open_device(const DeviceOptions& options = {});

/// Every device of the machine that `options` reaches.
std::vector<DeviceInfo> list_devices(const DeviceOptions& options = {});

}  // namespace tir2cl::runtime
