#pragma once

#include <span>
#include <vector>

#include "runtime/function.h"
#include "support/monitor.h"

namespace tir2cl::tune {

struct TimingOptions {
  /// Calls are made and ignored for this long, so that clocks and caches settle.
  double warmup_seconds = 0.1;
  /// How long to measure. A slow function takes longer, since it is still called a few times.
  double seconds = 0.5;
};

struct Spread {
  double median = 0;
  /// The 10th and 90th percentiles.
  double low = 0;
  double high = 0;
};

Spread spread_of(std::vector<double> samples);

/// The times of one call's launches.
using CallTimes = std::vector<runtime::LaunchTime>;

/// The sum of the launches' times, in microseconds.
double kernel_time(const CallTimes& call);

/// Calls a loaded function for at least `seconds`, and gives how many calls fit in a second.
double warm_up(runtime::Function& function, double seconds, const Monitor& monitor);

/// Warms a loaded function up, and times calls to it. Starts count on from one call to the next.
std::vector<CallTimes> measure(runtime::Function& function, const TimingOptions& options, const Monitor& monitor = {});

/// The kernel time of a loaded function in microseconds, from the few calls that a search can afford. It errs low,
/// since builds keep the processor busy, which delays some launches but speeds none up.
double quick_time(runtime::Function& function);

struct SpeedRatio {
  /// Kernel time per call, in microseconds.
  Spread old_time, new_time;
  /// Old time over new: the median of the rounds, and the interval that holds the true median with 95% confidence.
  double ratio = 1;
  double low = 1;
  double high = 1;
  size_t rounds = 0;

  /// Whether the difference may be chance, or is under 2%: as much as where a buffer happens to lie can give.
  bool is_noise() const { return (low <= 1 && high >= 1) || (ratio > 1 / 1.02 && ratio < 1.02); }
};

/// Times two loaded functions in alternating rounds, so that a drifting clock or a busy machine weighs on both alike.
SpeedRatio race(runtime::Function& old_function, runtime::Function& new_function, const TimingOptions& options,
                const Monitor& monitor = {});

/// A race that only has to say which function is faster. If calls are long and the two are far apart, it ends after two
/// rounds, and its interval is then merely their range.
SpeedRatio brief_race(runtime::Function& old_function, runtime::Function& new_function);

}  // namespace tir2cl::tune
