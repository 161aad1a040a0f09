#include "tune/timing.h"

#include <algorithm>
#include <chrono>
#include <cmath>

namespace tir2cl::tune {
namespace {

using Clock = std::chrono::steady_clock;

/// The fewest samples whose extremes bracket their median with 95% confidence.
constexpr size_t kMinRounds = 6;
constexpr size_t kWantedRounds = 24;
/// Bounds the memory that the times take.
constexpr size_t kMaxLaunchesPerRound = 4096;
/// A quick timing lasts about this many microseconds, within these numbers of calls.
constexpr double kQuickMicroseconds = 1500;
constexpr double kFewestQuickCalls = 3;
constexpr double kMostQuickCalls = 31;
/// A call of more microseconds than this has so little noise that it is hardly repeated.
constexpr double kLongCall = 5e4;
/// Noise does not make one long call this many times as long as another, twice running.
constexpr double kClearRatio = 1.5;
constexpr TimingOptions kBriefRace{.warmup_seconds = 0.01, .seconds = 0.06};

double seconds_since(Clock::time_point start) { return std::chrono::duration<double>(Clock::now() - start).count(); }

size_t calls_in(double seconds, double calls_per_second, const runtime::Function& function) {
  const size_t most = kMaxLaunchesPerRound / std::max<size_t>(function.schedule().launches.size(), 1);
  return std::max<size_t>(1, static_cast<size_t>(std::min(seconds * calls_per_second, static_cast<double>(most))));
}

double median_call(runtime::Function& function, size_t calls) {
  // A device's timer may be too coarse for a tiny kernel, and a ratio needs more than zero.
  constexpr double kShortest = 1e-3;
  std::vector<double> times;
  for (const CallTimes& call : function.time(calls)) times.push_back(kernel_time(call));
  return std::max(spread_of(std::move(times)).median, kShortest);
}

}  // namespace

Spread spread_of(std::vector<double> samples) {
  if (samples.empty()) return {};
  std::ranges::sort(samples);
  const auto at = [&](double fraction) {
    const double place = fraction * static_cast<double>(samples.size() - 1);
    return std::lerp(samples[static_cast<size_t>(place)], samples[static_cast<size_t>(std::ceil(place))],
                     place - std::floor(place));
  };
  return {at(0.5), at(0.1), at(0.9)};
}

double kernel_time(const CallTimes& call) {
  double total = 0;
  for (const runtime::LaunchTime& launch : call) total += launch.duration;
  return total;
}

double warm_up(runtime::Function& function, double seconds, const Monitor& monitor) {
  // Some drivers finish building at the first launch, so the wall clock starts after it.
  const double once = kernel_time(function.time(1)[0]);
  if (once > std::max(seconds * 1e6, kLongCall)) return 1e6 / once;
  const Clock::time_point start = Clock::now();
  double rate = 0;
  do {
    monitor.poll();
    const size_t calls = calls_in(seconds / 4, rate, function);
    const Clock::time_point before = Clock::now();
    function.time(calls);
    rate = static_cast<double>(calls) / std::max(seconds_since(before), 1e-9);
  } while (seconds_since(start) < seconds);
  return rate;
}

std::vector<CallTimes> measure(runtime::Function& function, const TimingOptions& options, const Monitor& monitor) {
  const size_t calls =
      calls_in(options.seconds / kMinRounds, warm_up(function, options.warmup_seconds, monitor), function);
  std::vector<CallTimes> all;
  double end = 0;
  for (size_t round = 0; round < kMinRounds; ++round) {
    monitor.poll();
    const double offset = end;
    for (CallTimes& call : function.time(calls)) {
      for (runtime::LaunchTime& launch : call) end = std::max(end, (launch.start += offset) + launch.duration);
      all.push_back(std::move(call));
    }
  }
  return all;
}

double quick_time(runtime::Function& function) {
  const double once = kernel_time(function.time(1)[0]);
  if (once > kLongCall) return std::min(once, kernel_time(function.time(1)[0]));
  const double calls = std::clamp(kQuickMicroseconds / std::max(once, 1.0), kFewestQuickCalls, kMostQuickCalls);
  std::vector<double> samples;
  for (const CallTimes& call : function.time(static_cast<size_t>(calls))) samples.push_back(kernel_time(call));
  return spread_of(std::move(samples)).low;
}

SpeedRatio race(runtime::Function& old_function, runtime::Function& new_function, const TimingOptions& options,
                const Monitor& monitor) {
  const double turn = options.seconds / kWantedRounds / 2;
  const size_t old_calls = calls_in(turn, warm_up(old_function, options.warmup_seconds / 2, monitor), old_function);
  const size_t new_calls = calls_in(turn, warm_up(new_function, options.warmup_seconds / 2, monitor), new_function);
  std::vector<double> old_times, new_times, ratios;
  const Clock::time_point start = Clock::now();
  while (ratios.size() < kMinRounds || seconds_since(start) < options.seconds) {
    monitor.poll();
    const bool is_old_first = ratios.size() % 2 == 0;
    if (is_old_first) old_times.push_back(median_call(old_function, old_calls));
    new_times.push_back(median_call(new_function, new_calls));
    if (!is_old_first) old_times.push_back(median_call(old_function, old_calls));
    ratios.push_back(old_times.back() / new_times.back());
  }
  // The number of samples below the true median is binomial, so order statistics bracket it whatever the noise is like.
  std::ranges::sort(ratios);
  const auto count = static_cast<double>(ratios.size());
  const auto outside = static_cast<size_t>(std::max(0.0, (count - 1.96 * std::sqrt(count) - 1) / 2));
  return {spread_of(old_times),
          spread_of(new_times),
          spread_of(ratios).median,
          ratios[outside],
          ratios[ratios.size() - 1 - outside],
          ratios.size()};
}

SpeedRatio brief_race(runtime::Function& old_function, runtime::Function& new_function) {
  std::vector<double> old_times{median_call(old_function, 1)};
  if (old_times[0] > kLongCall) {
    const std::vector<double> new_times{median_call(new_function, 1), median_call(new_function, 1)};
    old_times.push_back(median_call(old_function, 1));
    const double low = std::ranges::min(old_times) / std::ranges::max(new_times);
    const double high = std::ranges::max(old_times) / std::ranges::min(new_times);
    if (low > kClearRatio || high < 1 / kClearRatio)
      return {spread_of(old_times), spread_of(new_times), std::sqrt(low * high), low, high, old_times.size()};
  }
  return race(old_function, new_function, kBriefRace);
}

}  // namespace tir2cl::tune
