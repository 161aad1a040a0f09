#pragma once

#include <nanobind/nanobind.h>

#include <atomic>
#include <functional>
#include <future>
#include <memory>
#include <utility>

#include "support/monitor.h"

namespace tir2cl::python {

namespace nb = nanobind;

/// A long call on a thread of its own, so that Python's thread is free to take signals and to report progress.
/// A job may be abandoned, as when a driver hangs, so its work owns all that it uses and touches no Python object.
class Job {
 public:
  /// Starts `work(monitor)`, whose result is anything that converts to Python.
  template <class Work>
  static Job start(Work work) {
    return Job([work = std::move(work)](const Monitor& monitor) -> Outcome {
      return [result = work(monitor)]() mutable { return nb::cast(std::move(result)); };
    });
  }

  /// Whether the work has ended within `seconds`.
  bool wait(double seconds) const;
  void cancel() { shared_->is_cancelled = true; }
  /// From 0 to 1.
  double progress() const { return shared_->progress; }
  /// Gives the result, or throws what the work threw. For one use, after `wait` has said yes.
  nb::object result() { return outcome_.get()(); }

 private:
  using Outcome = std::function<nb::object()>;
  struct Shared {
    std::atomic<bool> is_cancelled = false;
    std::atomic<double> progress = 0;
  };

  explicit Job(std::function<Outcome(const Monitor&)> work);

  std::shared_ptr<Shared> shared_ = std::make_shared<Shared>();
  std::future<Outcome> outcome_;
};

}  // namespace tir2cl::python
