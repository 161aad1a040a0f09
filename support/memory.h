#pragma once

#include <cstddef>
#include <new>
#include <string>
#include <utility>

namespace tir2cl {

/// A `bad_alloc` that says what was needed.
struct OutOfMemory : std::bad_alloc {
  explicit OutOfMemory(std::string text) : message(std::move(text)) {}
  const char* what() const noexcept override { return message.c_str(); }
  std::string message;
};

/// Smaller allocations are too many to ask about.
inline constexpr size_t kLargeBytes = size_t{32} << 20;

/// Throws OutOfMemory if `bytes` is large, and more than this process can still have. Linux grants nearly any
/// allocation, and kills the process without a word once the pages are touched, so a large one has to ask first.
void require_memory(size_t bytes);

/// The text for the user, as in "out of memory".
std::string message_of(const std::bad_alloc& error);

/// A line to add to the message of a driver's failure, if `ulimit -v` may be its cause; otherwise nothing.
std::string address_limit_note();

}  // namespace tir2cl
