#include "runtime/opencl/opencl_device.h"

#include <algorithm>
#include <map>
#include <mutex>
#include <optional>

#include "runtime/launch/device_limits.h"
#include "runtime/opencl/built_program.h"
#include "runtime/opencl/discovery.h"
#include "runtime/opencl/memory.h"
#include "support/error.h"
#include "support/interpolate.h"
#include "support/memory.h"

namespace tir2cl::runtime {
namespace {

using namespace opencl;

/// How many launches may wait in the queue. A phone's driver takes memory for each.
constexpr size_t kQueueLength = 256;
/// The same within a single call, so that a model's call waits only at its end.
constexpr size_t kQueueLengthInCall = 4096;
constexpr uint64_t kMaxTimedLaunches = 10'000'000;

/// A kernel object with its arguments set. It keeps alive what they name.
struct BoundLaunch {
  explicit BoundLaunch(std::shared_ptr<BuiltProgram> built)
      : program(std::move(built)), kernel(program->take_kernel()) {}
  BoundLaunch(BoundLaunch&&) = default;
  ~BoundLaunch() {
    if (kernel) program->give_back(std::move(kernel));
  }

  std::shared_ptr<BuiltProgram> program;
  std::vector<std::shared_ptr<Memory>> memories;
  OwnedKernel kernel;
  std::vector<size_t> global;
  std::vector<size_t> local;
  uint64_t group_size = 1;

  /// Whether `status`, from enqueuing, is about the size of the work-group.
  bool group_refused(cl_int status) const {
    // NVIDIA's driver answers a group that needs too many registers with a lack of resources.
    return status == CL_INVALID_WORK_GROUP_SIZE || status == CL_INVALID_WORK_ITEM_SIZE ||
           (status == CL_OUT_OF_RESOURCES && group_size > program->info().max_group_size);
  }
};

using Sequence = std::vector<BoundLaunch>;

/// A launch that has been put on the queue.
struct QueuedLaunch {
  const BoundLaunch* launch;
  OwnedEvent event;

  /// clFinish may succeed although a kernel was aborted, as by a GPU's watchdog. Only the event has to say so.
  void check_completed() const {
    const auto status = TIR2CL_CL_QUERY(cl_int, GetEventInfo, event.get(), CL_EVENT_COMMAND_EXECUTION_STATUS);
    if (status < 0)
      throw DeviceError(interpolate("kernel `{}` was aborted with {}", launch->program->name(), status_name(status)));
  }
};

/// Turns the events of a timed run into times.
class Stopwatch {
 public:
  /// Needs the event to have completed.
  LaunchTime read(cl_event event) {
    const auto start = TIR2CL_CL_QUERY(cl_ulong, GetEventProfilingInfo, event, CL_PROFILING_COMMAND_START);
    const auto end = TIR2CL_CL_QUERY(cl_ulong, GetEventProfilingInfo, event, CL_PROFILING_COMMAND_END);
    if (!origin_) origin_ = start;
    return {microseconds(start - *origin_), microseconds(end - start)};
  }

 private:
  static double microseconds(cl_ulong nanoseconds) {
    return static_cast<double>(static_cast<int64_t>(nanoseconds)) / 1000;
  }

  std::optional<cl_ulong> origin_;
};

OwnedContext make_context(cl_device_id device) {
  // From cl_qcom_perf_hint and cl_qcom_priority_hint: high clocks give steady times, and a low priority keeps the
  // phone's screen alive under a long kernel.
  constexpr cl_context_properties kPerformanceHint = 0x40C2;
  constexpr cl_context_properties kHighPerformance = 0x40C3;
  constexpr cl_context_properties kPriorityHint = 0x40C9;
  constexpr cl_context_properties kLowPriority = 0x40CC;
  const DeviceInfo info = describe_device(device);
  cl_platform_id platform = TIR2CL_CL_QUERY(cl_platform_id, GetDeviceInfo, device, CL_DEVICE_PLATFORM);
  const std::vector<cl_context_properties> plain{CL_CONTEXT_PLATFORM, reinterpret_cast<cl_context_properties>(platform),
                                                 0};
  std::vector<cl_context_properties> hinted = plain;
  if (info.has_extension("cl_qcom_perf_hint")) hinted.insert(hinted.begin(), {kPerformanceHint, kHighPerformance});
  if (info.has_extension("cl_qcom_priority_hint")) hinted.insert(hinted.begin(), {kPriorityHint, kLowPriority});

  cl_int status = CL_SUCCESS;
  OwnedContext context(cl().CreateContext(hinted.data(), 1, &device, nullptr, nullptr, &status));
  if (!context && hinted != plain)
    context.reset(cl().CreateContext(plain.data(), 1, &device, nullptr, nullptr, &status));
  check(status, "clCreateContext");
  return context;
}

class QueueDevice final : public OpenCLDevice {
 public:
  QueueDevice(OwnedContext context, OwnedQueue queue, Handle first_handle)
      : context_(std::move(context)),
        queue_(std::move(queue)),
        device_(TIR2CL_CL_QUERY(cl_device_id, GetCommandQueueInfo, queue_.get(), CL_QUEUE_DEVICE)),
        info_(describe_device(device_)),
        next_handle_(first_handle) {}

  const DeviceInfo& info() const override { return info_; }
  cl_command_queue queue() const override { return queue_.get(); }

  Handle allocate(const AllocateRequest& request) override {
    if (request.parent != 0)
      return add(std::make_shared<Memory>(context_.get(), find<Memory>(request.parent), request));
    // A CPU's driver takes the memory from this process, and PoCL aborts if there is none.
    if (!info_.is_gpu) require_memory(request.bytes);
    return add(std::make_shared<Memory>(context_.get(), queue(), request));
  }
  Handle adopt(cl_mem memory) override { return add(std::make_shared<Memory>(context_.get(), memory)); }
  AllocateRequest layout(Handle memory) override { return find<Memory>(memory)->layout(); }
  void write(Handle memory, std::span<const std::byte> bytes) override { find<Memory>(memory)->write(queue(), bytes); }
  void read(Handle memory, std::span<std::byte> bytes) override { find<Memory>(memory)->read(queue(), bytes); }

  KernelInfo build(const BuildRequest& request) override {
    const auto program = std::make_shared<BuiltProgram>(BuildTarget{context_.get(), device_, info_, cache_}, request);
    KernelInfo info = program->info();
    info.handle = add(program);
    return info;
  }

  std::string binary(Handle kernel) override { return find<BuiltProgram>(kernel)->binary(); }

  Handle bind(const std::vector<LaunchRequest>& launches) override {
    const auto sequence = std::make_shared<Sequence>();
    for (const LaunchRequest& launch : launches) sequence->push_back(bind_launch(launch));
    return add(sequence);
  }

  RunResult run(const RunRequest& request) override { return call({}, request, {}); }

  RunResult call(std::span<const Copy> writes, const RunRequest& request, std::span<const Copy> reads) override {
    const std::shared_ptr<Sequence> sequence = find<Sequence>(request.sequence);
    if (request.first > sequence->size() || request.count > sequence->size() - request.first) {
      throw InputError("the sequence has no such launches");
    }
    if (request.count == 0 && writes.empty() && reads.empty()) return {};
    if (request.timed && request.count > 0 && request.calls > kMaxTimedLaunches / request.count) {
      throw InputError(interpolate("one request may time at most {} launches", kMaxTimedLaunches));
    }
    const std::span<const BoundLaunch> launches(sequence->data() + request.first, request.count);
    const std::lock_guard lock(running_);
    RunResult result;
    try {
      for (const Copy& copy : writes) find<Memory>(copy.memory)->write(queue(), copy.bytes, CL_FALSE);
      result = enqueue(launches, request, reads);
    } catch (...) {
      // The caller may free the bytes that a queued copy names.
      if (!writes.empty() || !reads.empty()) cl().Finish(queue());
      throw;
    }
    if (!result.group_refused) {
      for (const BoundLaunch& launch : launches) launch.program->save(cache_);
    }
    return result;
  }

  void release(Handle handle) noexcept override {
    const std::lock_guard lock(mutex_);
    objects_.erase(handle);
  }

 private:
  template <class T>
  Handle add(const std::shared_ptr<T>& object) {
    const std::lock_guard lock(mutex_);
    objects_[next_handle_] = object;
    return next_handle_++;
  }

  template <class T>
  std::shared_ptr<T> find(Handle handle) {
    const std::lock_guard lock(mutex_);
    const auto found = objects_.find(handle);
    const auto* object = found != objects_.end() ? std::get_if<std::shared_ptr<T>>(&found->second) : nullptr;
    if (object == nullptr)
      throw DeviceError("a request names memory or a kernel that was released, or lost in a crash");
    return *object;
  }

  BoundLaunch bind_launch(const LaunchRequest& request) {
    BoundLaunch launch{find<BuiltProgram>(request.kernel)};
    const std::string& name = launch.program->name();
    launch.global.assign(request.global.begin(), request.global.end());
    launch.local.assign(request.local.begin(), request.local.end());
    launch.group_size = group_size(request.local);
    if (!launch.local.empty() && launch.local.size() != launch.global.size()) {
      throw InputError(interpolate("the global and local sizes of kernel `{}` have different axes", name));
    }
    const auto count = TIR2CL_CL_QUERY(cl_uint, GetKernelInfo, launch.kernel.get(), CL_KERNEL_NUM_ARGS);
    if (count != request.args.size()) {
      throw InputError(
          interpolate("kernel `{}` takes {} arguments, but the plan passes {}", name, count, request.args.size()));
    }
    for (cl_uint index = 0; index < count; ++index) set_argument(launch, index, request.args[index]);
    return launch;
  }

  void set_argument(BoundLaunch& launch, cl_uint index, const std::variant<Handle, Scalar>& arg) {
    const auto* scalar = std::get_if<Scalar>(&arg);
    cl_int status = CL_SUCCESS;
    if (scalar != nullptr) {
      status = cl().SetKernelArg(launch.kernel.get(), index, byte_size(scalar->dtype), &scalar->bits);
    } else {
      cl_mem memory = launch.memories.emplace_back(find<Memory>(std::get<Handle>(arg)))->get();
      status = cl().SetKernelArg(launch.kernel.get(), index, sizeof(cl_mem), &memory);
    }
    if (status == CL_INVALID_ARG_SIZE || status == CL_INVALID_ARG_VALUE || status == CL_INVALID_MEM_OBJECT) {
      throw InputError(
          interpolate("argument {} of kernel `{}` does not take the plan's {}: clSetKernelArg failed with {}", index,
                      launch.program->name(),
                      scalar != nullptr ? to_string(scalar->dtype) : to_string(launch.memories.back()->layout().kind),
                      status_name(status)));
    }
    check(status, "clSetKernelArg", launch.program->name());
  }

  RunResult enqueue(std::span<const BoundLaunch> launches, const RunRequest& request, std::span<const Copy> reads) {
    const size_t queue_length = request.calls == 1 ? kQueueLengthInCall : kQueueLength;
    RunResult result;
    Stopwatch stopwatch;
    // A run that threw has left its own.
    queued_.clear();
    const auto finish = [&] {
      // Only a launch that runs alone can be blamed.
      check(cl().Finish(queue()), "clFinish", launches.size() == 1 ? launches[0].program->name() : std::string_view());
      for (const QueuedLaunch& queued : queued_) {
        queued.check_completed();
        if (request.timed) result.times.push_back(stopwatch.read(queued.event.get()));
      }
      queued_.clear();
    };
    for (uint64_t call = 0; call < request.calls && !launches.empty() && !result.group_refused; ++call) {
      for (const BoundLaunch& launch : launches) {
        cl_event event = nullptr;
        const cl_int status =
            cl().EnqueueNDRangeKernel(queue(), launch.kernel.get(), launch.global.size(), nullptr, launch.global.data(),
                                      launch.local.empty() ? nullptr : launch.local.data(), 0, nullptr, &event);
        result.group_refused = launch.group_refused(status);
        if (result.group_refused) break;
        check(status, "clEnqueueNDRangeKernel", launch.program->name());
        queued_.push_back({&launch, OwnedEvent(event)});
        if (queued_.size() == queue_length) finish();
      }
    }
    for (const Copy& copy : reads) find<Memory>(copy.memory)->read(queue(), copy.bytes, CL_FALSE);
    finish();
    return result;
  }

  OwnedContext context_;
  OwnedQueue queue_;
  cl_device_id device_;
  DeviceInfo info_;
  BinaryCache cache_ = BinaryCache::from_environment();
  /// Guards the table. OpenCL's own calls are safe on any thread, given that no kernel object is shared.
  std::mutex mutex_;
  std::map<Handle, std::variant<std::shared_ptr<Memory>, std::shared_ptr<BuiltProgram>, std::shared_ptr<Sequence>>>
      objects_;
  Handle next_handle_;
  /// Keeps one run's launches together in the queue.
  std::mutex running_;
  /// Of the current run. It is a member so that its room serves the next one.
  std::vector<QueuedLaunch> queued_;
};

}  // namespace

std::shared_ptr<OpenCLDevice> OpenCLDevice::open(std::string_view name, Handle first_handle) {
  cl_device_id device = find_device(name);
  OwnedContext context = make_context(device);
  cl_int status = CL_SUCCESS;
  OwnedQueue queue(cl().CreateCommandQueue(context.get(), device, CL_QUEUE_PROFILING_ENABLE, &status));
  check(status, "clCreateCommandQueue");
  return std::make_shared<QueueDevice>(std::move(context), std::move(queue), first_handle);
}

std::shared_ptr<OpenCLDevice> OpenCLDevice::on_queue(cl_command_queue queue) {
  const auto properties = TIR2CL_CL_QUERY(cl_command_queue_properties, GetCommandQueueInfo, queue, CL_QUEUE_PROPERTIES);
  if ((properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) != 0)
    throw InputError("the queue must run its commands in order");
  cl_context context = TIR2CL_CL_QUERY(cl_context, GetCommandQueueInfo, queue, CL_QUEUE_CONTEXT);
  TIR2CL_CL(RetainContext, context);
  OwnedContext owned_context(context);
  TIR2CL_CL(RetainCommandQueue, queue);
  return std::make_shared<QueueDevice>(std::move(owned_context), OwnedQueue(queue), 1);
}

}  // namespace tir2cl::runtime
