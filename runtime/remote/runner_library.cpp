// The runner as a library that a TVM RPC server loads. The server then needs no OpenCL runtime of its own.
//
// It exports one function, `exchange(operation, buffer, size, seconds)`, whose other side is remote/rpc_bridge.py.
// Its arguments are integers and a tensor of bytes, and its result is an integer, because those are the values that
// every release of TVM can pass without our linking to TVM.

#include <unistd.h>

#include <chrono>
#include <csignal>
#include <cstdint>
#include <future>
#include <sstream>
#include <string>
#include <thread>

#include "runtime/opencl/opencl_device.h"
#include "runtime/remote/protocol.h"
#include "runtime/remote/server.h"
#include "runtime/remote/settings.h"

namespace {

using namespace tir2cl::runtime;

/// DLPack's DLTensor.
struct DlTensor {
  char* data;
  int32_t device_type;
  int32_t device_id;
  int32_t rank;
  uint32_t dtype;
  const int64_t* shape;
  const int64_t* strides;
  uint64_t byte_offset;
};

enum Operation : uint8_t {
  /// The buffer holds the settings' flags, and the reply is the greeting.
  kStart,
  /// The buffer holds a request of the runner's protocol.
  kRequest,
  /// The last reply did not fit its buffer, and is wanted again in this larger one.
  kCollect,
};

struct Session {
  remote::Server server{OpenCLDevice::open};
  std::string reply;
};

/// A server runs each session in a process of its own, and starts afresh when that process ends. TVM's Python server
/// does so only after a status of 0, so any other end would take the device out of the farm.
[[noreturn]] void end_session(int /*signal*/ = 0) { _exit(0); }

/// Ends the session unless it is destroyed in time. A kernel that hangs would otherwise hold the server for ever.
class Watchdog {
 public:
  explicit Watchdog(int64_t seconds)
      : thread_([seconds, done = done_.get_future()] {
          if (done.wait_for(std::chrono::seconds(seconds)) == std::future_status::timeout) end_session();
        }) {}
  Watchdog(const Watchdog&) = delete;
  Watchdog& operator=(const Watchdog&) = delete;
  ~Watchdog() {
    done_.set_value();
    thread_.join();
  }

 private:
  std::promise<void> done_;
  std::thread thread_;
};

/// Puts the reply in `buffer` if it fits. Gives the reply's size, or -1 if memory has run out.
int64_t exchange(int64_t operation, const DlTensor& buffer, int64_t size, int64_t seconds) noexcept try {
  // It is never destroyed, since the driver may have shut down first when the process ends.
  static Session& session = *new Session;
  char* bytes = buffer.data + buffer.byte_offset;
  if (operation == kStart) {
    session = {.reply = std::string(remote::kGreeting) + "\n"};
    for (const int crash : {SIGABRT, SIGBUS, SIGILL, SIGSEGV}) std::signal(crash, end_session);
    std::istringstream flags(std::string(bytes, size));
    for (std::string flag; std::getline(flags, flag);) remote::apply_setting(flag);
  } else if (operation == kRequest) {
    const Watchdog watchdog(seconds);
    session.reply = session.server.answer({bytes, static_cast<size_t>(size)});
  }
  if (std::ssize(session.reply) <= buffer.shape[0]) session.reply.copy(bytes, session.reply.size());
  return std::ssize(session.reply);
} catch (const std::exception&) {
  return -1;
}

/// TVM's TVMValue, and its later TVMFFIAny.
union Value {
  int64_t integer;
  const DlTensor* tensor;
};

struct Any {
  int32_t type;
  uint32_t padding;
  Value value;
};

}  // namespace

extern "C" {

/// The calling convention of TVM 0.22 and later.
// NOLINTNEXTLINE(bugprone-reserved-identifier): TVM looks for this prefix.
int __tvm_ffi_tir2cl_exchange(void* /*self*/, const Any* args, int32_t count, Any* result) {
  constexpr int32_t kInteger = 1;
  constexpr int32_t kTensorPointer = 7;
  const bool is_valid = count == 4 && args[1].type == kTensorPointer;
  *result = {
      kInteger,
      0,
      {is_valid ? exchange(args[0].value.integer, *args[1].value.tensor, args[2].value.integer, args[3].value.integer)
                : -1}};
  return 0;
}

/// The calling convention of TVM 0.20 and earlier.
int tir2cl_packed_exchange(const Value* args, const int* /*types*/, int count, Value* result, int* result_type,
                           void* /*self*/) {
  constexpr int kInteger = 0;
  result->integer = count == 4 ? exchange(args[0].integer, *args[1].tensor, args[2].integer, args[3].integer) : -1;
  *result_type = kInteger;
  return 0;
}
}
