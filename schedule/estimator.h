#pragma once

#include <functional>
#include <map>

#include "schedule/problem.h"

namespace tir2cl::schedule {

/// The effort of a search that only has to compare stages with each other.
inline constexpr double kBriefEffort = 0.15;

/// The stages that each call would run, if a part of a graph were computed in one way.
using Option = std::vector<graph::Stage>;
/// The ways to compute one part of a graph.
using Choice = std::vector<Option>;

/// The first round tries a few schedules for each stage. The final round searches further, for the stages of the
/// options that the first round left close.
enum class Round : uint8_t { First, Final };

/// Gives the time of each stage on a device, in microseconds, or nothing if there is no time left for the round.
using Measure = std::function<std::optional<std::vector<double>>(const std::vector<graph::Stage>&, Round)>;

/// Says how long the options of many choices would take. Each distinct stage is searched once, briefly, and the
/// searches run in parallel. Without a `Measure`, the results depend only on the stages.
class Estimator {
 public:
  Estimator(std::vector<Sizes> sizes, codegen::Target target, Measure measure = {})
      : sizes_(std::move(sizes)), target_(std::move(target)), measure_(std::move(measure)) {}

  /// For each choice, the time of each option in microseconds. It is infinite if some stage has no schedule.
  /// Options that the cost model finds close to the best of their choice are measured, where that is possible, in the
  /// rounds up to `last`.
  std::vector<std::vector<double>> microseconds(const std::vector<Choice>& choices, Round last = Round::First);

  /// The factor by which an option of more kernels must win, by the last times that were given. A brief search misses
  /// the best schedule by about as much.
  double doubt() const { return has_measured_ ? 1.02 : 1.1; }

  /// The same for a layout other than the target's usual one. A phone's figures for textures and buffers are guesses.
  double doubt_of_layouts() const {
    return has_measured_ || !target_.is_gpu || target_.declares_group_size ? doubt() : 1.33;
  }

  /// The position of the quickest option, given their times. One of more kernels than the first must win beyond doubt.
  size_t best_of(const Choice& choice, std::vector<double> times) const;

  const std::vector<Sizes>& sizes() const { return sizes_; }

 private:
  using Times = std::vector<std::vector<double>>;
  Times estimate(const std::vector<Choice>& choices);
  /// Corrects `estimates`, and says whether it could.
  bool measure_close_options(const std::vector<Choice>& choices, Round round, Times& estimates) const;

  std::vector<Sizes> sizes_;
  codegen::Target target_;
  Measure measure_;
  bool has_measured_ = false;
  /// By `graph::canonical_text`.
  std::map<std::string, double> estimates_;
};

}  // namespace tir2cl::schedule
