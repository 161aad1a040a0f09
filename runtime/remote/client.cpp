#include "runtime/remote/client.h"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <functional>
#include <map>
#include <mutex>
#include <set>
#include <utility>

#include "runtime/remote/connection.h"
#include "runtime/remote/protocol.h"
#include "runtime/remote/tracker.h"
#include "runtime/text.h"

namespace tir2cl::runtime::remote {
namespace {

/// One request.
struct Call {
  /// For errors, as in "building kernel `k`".
  std::string activity;
  std::string request;
  /// Bytes that follow the request, and are too many to copy.
  std::string_view payload;
};

/// Makes the call, and gives what `parse` reads from the result. Drops the connection if it breaks.
template <class Parse>
auto exchange(std::unique_ptr<Connection>& connection, double timeout_seconds, const Call& call, Parse parse) {
  Status status{};
  std::string message;
  try {
    Channel& channel = connection->channel();
    channel.set_deadline(timeout_seconds);
    channel.send({call.request, call.payload});
    const std::string reply = channel.receive();
    ByteReader reader(reply);
    reader(status);
    if (status == Status::Done) return parse(reader);
    message = reader.rest();
  } catch (const ChannelError& error) {
    std::exchange(connection, nullptr)->fail(error, call.activity);
  } catch (const InputError&) {
    std::exchange(connection, nullptr)->fail(ChannelError(ChannelError::Garbled), call.activity);
  } catch (const std::bad_alloc&) {
    // The rest of the reply would be taken for the next one.
    connection.reset();
    throw;
  }
  if (status == Status::InputFault) throw InputError(message);
  throw DeviceError(message);
}

template <class T>
T parse_as(ByteReader& reader) {
  return reader.read<T>();
}

/// How many devices of this process come from a tracker, and are not lost for good.
std::atomic<int> working_devices = 0;

class RemoteDevice final : public Device {
 public:
  RemoteDevice(DeviceOptions options, std::vector<std::string> launcher)
      : options_(std::move(options)), startup_{std::move(launcher)}, info_(connect()) {
    working_devices += is_tracker(options_.remote) ? 1 : 0;
  }
  ~RemoteDevice() override { retire(); }

  const DeviceInfo& info() const override { return info_; }

  Handle allocate(const AllocateRequest& request) override {
    return send({"allocating memory", to_bytes(Request::Allocate, request)}, parse_as<Handle>);
  }

  AllocateRequest layout(Handle memory) override {
    return send({"looking at memory", to_bytes(Request::Layout, memory)}, parse_as<AllocateRequest>);
  }

  void write(Handle memory, std::span<const std::byte> bytes) override {
    send({"copying a tensor to the device", to_bytes(Request::Write, memory), as_text(bytes)}, [](ByteReader&) {});
  }

  void read(Handle memory, std::span<std::byte> bytes) override {
    send({"copying a tensor from the device", to_bytes(Request::Read, memory, uint64_t{bytes.size()})},
         [&](ByteReader& reader) {
           reader.take(bytes.size()).copy(reinterpret_cast<char*>(bytes.data()), bytes.size());
         });
  }

  KernelInfo build(const BuildRequest& request) override {
    const std::lock_guard lock(mutex_);
    auto info = send_builds({fmt::format("building kernel `{}`", request.kernel), to_bytes(Request::Build, request)}, 1,
                            parse_as<KernelInfo>);
    kernels_of_[info.handle] = {request.kernel};
    return info;
  }

  std::vector<KernelInfo> build_all(const std::vector<BuildRequest>& requests) override {
    // One at a time, a crash of the driver's compiler names its kernel.
    constexpr size_t kFewestAtOnce = 4;
    if (requests.size() < kFewestAtOnce) return Device::build_all(requests);
    const std::lock_guard lock(mutex_);
    const std::string names = join(requests, "`, `", [](const BuildRequest& request) { return request.kernel; });
    const auto parse = [&](ByteReader& reader) {
      auto kernels = reader.read<std::vector<KernelInfo>>();
      if (kernels.size() != requests.size()) throw ChannelError(ChannelError::Garbled);
      return kernels;
    };
    std::vector<KernelInfo> kernels =
        send_builds({fmt::format("building one of the kernels `{}`", names), to_bytes(Request::BuildAll, requests)},
                    requests.size(), parse);
    for (size_t index = 0; index < kernels.size(); ++index)
      kernels_of_[kernels[index].handle] = {requests[index].kernel};
    return kernels;
  }

  void limit_builds(std::chrono::steady_clock::time_point end) {
    const std::lock_guard lock(mutex_);
    builds_end_ = end;
  }

  std::string binary(Handle kernel) override {
    return send({"fetching the binary of " + name_kernels(kernel, 0, 1), to_bytes(Request::Binary, kernel)},
                parse_as<std::string>);
  }

  Handle bind(const std::vector<LaunchRequest>& launches) override {
    const std::lock_guard lock(mutex_);
    const Handle sequence = send({"setting kernels' arguments", to_bytes(Request::Bind, launches)}, parse_as<Handle>);
    std::vector<std::string> names;
    names.reserve(launches.size());
    for (const LaunchRequest& launch : launches) names.push_back(kernels_of_.at(launch.kernel).at(0));
    kernels_of_[sequence] = std::move(names);
    return sequence;
  }

  RunResult run(const RunRequest& request) override { return send_run(request, to_bytes(Request::Run, request), {}); }

  RunResult call(std::span<const Copy> writes, const RunRequest& request, std::span<const Copy> reads) override {
    uint64_t total = 0;
    const auto sizes_of = [&](std::span<const Copy> copies) {
      std::vector<CopySize> sizes;
      for (const Copy& copy : copies) total += sizes.emplace_back(CopySize{copy.memory, copy.bytes.size()}).bytes;
      return sizes;
    };
    std::string message = to_bytes(Request::Call, request, sizes_of(writes), sizes_of(reads));
    // Against the time of so large a copy, more round trips cost nothing.
    constexpr uint64_t kMostBytesAtOnce = 64 << 20;
    if (total > kMostBytesAtOnce) return Device::call(writes, request, reads);
    for (const Copy& copy : writes) message += as_text(copy.bytes);
    return send_run(request, std::move(message), reads);
  }

  void release(Handle handle) noexcept override {
    const std::lock_guard lock(mutex_);
    kernels_of_.erase(handle);
    if (!connection_) return;
    try {
      connection_->channel().set_deadline(options_.timeout_seconds);
      connection_->channel().send({to_bytes(Request::Release, handle)});
    } catch (const std::exception&) {
      connection_.reset();
    }
  }

 private:
  /// The time limit is for each of `count` kernels.
  template <class Parse>
  std::invoke_result_t<Parse, ByteReader&> send_builds(const Call& call, size_t count, Parse parse) {
    if (!connection_) reconnect();
    const std::chrono::duration<double> left = builds_end_ - std::chrono::steady_clock::now();
    return exchange(connection_, std::min(options_.timeout_seconds * static_cast<double>(count), left.count()), call,
                    parse);
  }

  RunResult send_run(const RunRequest& request, std::string message, std::span<const Copy> reads) {
    const std::lock_guard lock(mutex_);
    const auto parse = [&](ByteReader& reader) {
      for (const Copy& copy : reads)
        reader.take(copy.bytes.size()).copy(reinterpret_cast<char*>(copy.bytes.data()), copy.bytes.size());
      auto result = reader.read<RunResult>();
      if (request.timed && !result.group_refused && result.times.size() != request.calls * request.count)
        throw ChannelError(ChannelError::Garbled);
      return result;
    };
    try {
      return send({"running " + name_kernels(request.sequence, request.first, request.count), std::move(message)},
                  parse);
    } catch (const DeviceError&) {
      // After a kernel's fault a GPU's context refuses all further work.
      if (kernels_of_.contains(request.sequence)) connection_.reset();
      throw;
    }
  }

  DeviceInfo connect() {
    kernels_of_.clear();
    auto connection = std::make_unique<Connection>(options_, startup_);
    // Each process has its own range of handles, so that one from before a crash names nothing after it.
    const Handle first_handle = ++starts_ << 40;
    constexpr double kMinOpenSeconds = 60;
    DeviceInfo info =
        exchange(connection, std::max(options_.timeout_seconds, kMinOpenSeconds),
                 {"opening the device", to_bytes(Request::Open, options_.name, first_handle)}, parse_as<DeviceInfo>);
    connection_ = std::move(connection);
    return info;
  }

  /// Connects again after a crash, a hang or a loss. A remote that does not come back as the same kind of device is
  /// lost for good: a tracker may hand out any server that has the key.
  void reconnect() {
    if (options_.remote.empty()) {
      connect();
      return;
    }
    if (loss_) throw DeviceLost(*loss_, true);
    // While other leases do the work, waiting long for a server would only hold up the work that this one has in hand.
    constexpr double kShortPatienceSeconds = 10;
    startup_.patience_seconds = working_devices > 1 ? kShortPatienceSeconds : 0;
    try {
      const DeviceInfo found = connect();
      if (found.name == info_.name && found.driver == info_.driver) return;
      connection_.reset();
      throw DeviceError(fmt::format("`{}` is now `{}`, and was `{}`", options_.remote, found.name, info_.name));
    } catch (const DeviceError& error) {
      retire();
      loss_ = error.what();
      throw DeviceLost(*loss_, true);
    }
  }

  /// A phone that has dropped off the network is as silent as a kernel that hangs, but it does not come back.
  void rule_out_loss(const DeviceError& silence) {
    try {
      reconnect();
    } catch (const DeviceLost& loss) {
      throw DeviceLost(fmt::format("{}\nnote: connecting again failed: {}", silence.what(), loss.what()), true);
    }
  }

  void retire() const { working_devices -= is_tracker(options_.remote) && !loss_ ? 1 : 0; }

  template <class Parse>
  std::invoke_result_t<Parse, ByteReader&> send(const Call& call, Parse parse) {
    const std::lock_guard lock(mutex_);
    if (!connection_) reconnect();
    const auto start = std::chrono::steady_clock::now();
    try {
      return exchange(connection_, options_.timeout_seconds, call, parse);
    } catch (const DeviceError& error) {
      const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
      if (!connection_ && !options_.remote.empty() && taken.count() >= options_.timeout_seconds) rule_out_loss(error);
      throw;
    }
  }

  std::string name_kernels(Handle handle, uint64_t first, uint64_t count) {
    const std::lock_guard lock(mutex_);
    std::set<std::string_view> names;
    if (const auto found = kernels_of_.find(handle); found != kernels_of_.end()) {
      for (uint64_t index = first; index < found->second.size() && index - first < count; ++index)
        names.insert(found->second[index]);
    }
    return fmt::format("{} `{}`", names.size() > 1 ? "one of the kernels" : "kernel",
                       join(names, "`, `", std::identity()));
  }

  DeviceOptions options_;
  Startup startup_;
  /// Why the device is lost for good, if it is.
  std::optional<std::string> loss_;
  std::recursive_mutex mutex_;
  std::unique_ptr<Connection> connection_;
  uint64_t starts_ = 0;
  std::chrono::steady_clock::time_point builds_end_ = std::chrono::steady_clock::time_point::max();
  /// The name behind a kernel's handle, or one for each launch of a sequence.
  std::map<Handle, std::vector<std::string>> kernels_of_;
  DeviceInfo info_;
};

}  // namespace

std::shared_ptr<Device> open_device(const DeviceOptions& options, std::vector<std::string> launcher) {
  return std::make_shared<RemoteDevice>(options, std::move(launcher));
}

void limit_builds(Device& device, std::chrono::steady_clock::time_point end) {
  if (auto* remote = dynamic_cast<RemoteDevice*>(&device)) remote->limit_builds(end);
}

std::vector<DeviceInfo> list_devices(const DeviceOptions& options) {
  auto connection = std::make_unique<Connection>(options);
  return exchange(connection, options.timeout_seconds, {"listing devices", to_bytes(Request::List)},
                  parse_as<std::vector<DeviceInfo>>);
}

}  // namespace tir2cl::runtime::remote
