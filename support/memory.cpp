#include "support/memory.h"

#include <sys/resource.h>

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <cstdlib>
#include <fstream>
#include <optional>
#include <string_view>

#include "support/interpolate.h"

namespace tir2cl {
namespace {

/// The number that follows `key` at the start of a line of one of the kernel's files.
std::optional<int64_t> read_number(const char* path, std::string_view key) {
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    if (!line.starts_with(key)) continue;
    char* end = nullptr;
    const int64_t number = std::strtoll(&line[key.size()], &end, 10);
    if (end != &line[key.size()]) return number;
  }
  return std::nullopt;
}

std::optional<int64_t> address_limit() {
  rlimit limit{};
  const bool is_set = getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY;
  return is_set ? std::optional(static_cast<int64_t>(limit.rlim_cur)) : std::nullopt;
}

/// The least of what the machine, the container and `ulimit -v` leave.
int64_t available_bytes() {
  int64_t bytes = INT64_MAX;
  if (const auto free = read_number("/proc/meminfo", "MemAvailable:"))
    bytes = (*free + read_number("/proc/meminfo", "SwapFree:").value_or(0)) << 10;
  if (const auto limit = read_number("/sys/fs/cgroup/memory.max", ""))
    bytes = std::min(bytes, *limit - read_number("/sys/fs/cgroup/memory.stat", "anon ").value_or(0));
  if (const auto limit = address_limit())
    bytes = std::min(bytes, *limit - (read_number("/proc/self/status", "VmSize:").value_or(0) << 10));
  return std::max<int64_t>(bytes, 0);
}

}  // namespace

void require_memory(size_t bytes) {
  // Many small tensors fill the memory as one large one does, so after every `kLargeBytes` of them this asks for as
  // much as can be taken before the next time.
  static std::atomic<size_t> unchecked = 0;
  if (bytes < kLargeBytes && (unchecked += bytes) < kLargeBytes) return;
  unchecked = 0;
  if (bytes < kLargeBytes) bytes = 2 * kLargeBytes;
  if (const auto available = static_cast<uint64_t>(available_bytes()); bytes > available) {
    throw OutOfMemory(
        interpolate("out of memory: {} MiB more are needed, and {} MiB are left", bytes >> 20, available >> 20));
  }
}

std::string message_of(const std::bad_alloc& error) {
  return (dynamic_cast<const OutOfMemory*>(&error) != nullptr ? error.what() : "out of memory") + address_limit_note();
}

std::string address_limit_note() {
  const std::optional<int64_t> limit = address_limit();
  return limit ? interpolate("\nnote: `ulimit -v` limits each process to {} MiB of memory", *limit >> 20) : "";
}

}  // namespace tir2cl
