#include "python/native/job.h"

#include <chrono>
#include <thread>

#include "support/parallel.h"

namespace tir2cl::python {

Job::Job(std::function<Outcome(const Monitor&)> work) {
  std::packaged_task<Outcome()> task([work = std::move(work), shared = shared_] {
    const Monitor monitor{
        [&](size_t done, size_t total, std::string_view) { shared->progress = static_cast<double>(done) / total; },
        [&] { return shared->is_cancelled.load(); }};
    Outcome outcome;
    // For the sake of its stack, which holds the deepest IR.
    parallel_for(1, [&](size_t) { outcome = work(monitor); });
    return outcome;
  });
  outcome_ = task.get_future();
  std::thread(std::move(task)).detach();
}

bool Job::wait(double seconds) const {
  const nb::gil_scoped_release unlocked;
  return outcome_.wait_for(std::chrono::duration<double>(seconds)) == std::future_status::ready;
}

}  // namespace tir2cl::python
