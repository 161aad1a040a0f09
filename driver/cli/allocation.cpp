// The program's `operator new`. mimalloc's own aborts where memory runs out, and we want a message.

#include <cstdlib>
#include <new>

#include "support/memory.h"

// mimalloc provides this `malloc`, and the matching `operator delete`.
// NOLINTNEXTLINE(misc-new-delete-overloads)
void* operator new(size_t bytes) {
  if (bytes >= tir2cl::kLargeBytes) tir2cl::require_memory(bytes);
  void* memory = std::malloc(bytes);
  if (memory == nullptr) throw std::bad_alloc();
  return memory;
}

// NOLINTNEXTLINE(misc-new-delete-overloads)
void* operator new[](size_t bytes) { return operator new(bytes); }
