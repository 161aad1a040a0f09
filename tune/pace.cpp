#include "tune/pace.h"

#include "runtime/remote/client.h"

namespace tir2cl::tune {
namespace {

/// The weight of the latest candidate in the running mean of their durations.
constexpr double kWeightOfLatest = 0.15;

std::string first_line(const std::exception& error) {
  const std::string text = error.what();
  return text.substr(0, text.find('\n'));
}

}  // namespace

void Pace::count_candidate(double started) {
  const double taken = elapsed() - started;
  candidate_seconds_ = candidate_seconds_ == 0 ? taken : std::lerp(candidate_seconds_, taken, kWeightOfLatest);
}

bool Pace::has_time(size_t worker, double end) const {
  // The first worker's process must live to the end, so its builds are not cut off. That worker stops earlier.
  const double margin = candidate_seconds_ * (worker == 0 && workers_.size() > 1 ? 2 : 1);
  return elapsed() + margin <= end;
}

void Pace::limit_build(size_t worker, double end, bool may_lose_candidate) {
  if (worker == 0) return;
  // A build that is cut off costs its worker's process, which only the last function can spare at once.
  build_ends_[worker] = task_.is_last && may_lose_candidate ? end : task_.seconds + kGraceSeconds;
  const std::chrono::duration<double> limit(build_ends_[worker]);
  runtime::remote::limit_builds(*workers_[worker], start_ + std::chrono::duration_cast<Clock::duration>(limit));
}

std::optional<std::string> failure_of(const std::function<void()>& attempt) {
  try {
    attempt();
    return std::nullopt;
  } catch (const runtime::DeviceLost&) {
    throw;
  } catch (const InputError& error) {
    return first_line(error);
  } catch (const DeviceError& error) {
    return first_line(error);
  }
}

}  // namespace tir2cl::tune
