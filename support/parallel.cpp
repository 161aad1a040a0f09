#include "support/parallel.h"

#include <pthread.h>
#include <sched.h>

#include <algorithm>
#include <atomic>
#include <exception>
#include <vector>

#include "support/memory.h"

namespace tir2cl {
namespace {

// std::thread cannot choose its stack size. Pages that are never touched cost nothing.
constexpr size_t kStackBytes = size_t{128} << 20;

/// Whether this thread has such a stack.
thread_local bool has_deep_stack = false;

struct Queue {
  const std::function<void(size_t)>& work;
  std::vector<std::exception_ptr> errors;
  std::atomic<size_t> next = 0;
};

void* drain(void* pointer) {
  has_deep_stack = true;
  auto& queue = *static_cast<Queue*>(pointer);
  for (size_t index = queue.next++; index < queue.errors.size(); index = queue.next++) {
    try {
      queue.work(index);
    } catch (...) {
      queue.errors[index] = std::current_exception();
      queue.next = queue.errors.size();
    }
  }
  return nullptr;
}

}  // namespace

size_t core_count() {
  cpu_set_t allowed;
  return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
}

void parallel_for(size_t count, const std::function<void(size_t)>& work, size_t threads) {
  Queue queue{work, std::vector<std::exception_ptr>(count)};
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, kStackBytes);
  std::vector<pthread_t> started;
  int status = 0;
  while (status == 0 && started.size() < std::min(count, threads != 0 ? threads : core_count())) {
    pthread_t thread{};
    status = pthread_create(&thread, &attributes, drain, &queue);
    if (status == 0) started.push_back(thread);
  }
  pthread_attr_destroy(&attributes);
  if (started.empty() && status != 0) {
    if (!has_deep_stack) throw OutOfMemory("out of memory, or of threads: cannot start a thread");
    drain(&queue);
  }
  for (const pthread_t thread : started) pthread_join(thread, nullptr);
  for (const std::exception_ptr& error : queue.errors) {
    if (error) std::rethrow_exception(error);
  }
}

}  // namespace tir2cl
