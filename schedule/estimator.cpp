#include "schedule/estimator.h"

#include <algorithm>
#include <cmath>

#include "graph/print.h"
#include "support/parallel.h"

namespace tir2cl::schedule {
namespace {

/// The cost model seldom misjudges two options by more than this factor.
constexpr double kClose = 1.5;
/// A search of one option seldom gains this much more than a search of another.
constexpr double kStillClose = 1.25;

}  // namespace

Estimator::Times Estimator::microseconds(const std::vector<Choice>& choices, Round last) {
  Times times = estimate(choices);
  has_measured_ = measure_ && measure_close_options(choices, Round::First, times);
  if (has_measured_ && last == Round::Final) measure_close_options(choices, Round::Final, times);
  return times;
}

size_t Estimator::best_of(const Choice& choice, std::vector<double> times) const {
  for (size_t i = 0; i < choice.size(); ++i) times[i] *= choice[i].size() > choice[0].size() ? doubt() : 1;
  return std::ranges::min_element(times) - times.begin();
}

Estimator::Times Estimator::estimate(const std::vector<Choice>& choices) {
  std::vector<const graph::Stage*> stages;
  for (const Choice& choice : choices) {
    for (const Option& option : choice) {
      for (const graph::Stage& stage : option) stages.push_back(&stage);
    }
  }
  std::vector<std::string> texts(stages.size());
  parallel_for(stages.size(), [&](size_t i) { texts[i] = graph::canonical_text(*stages[i]); });
  std::vector<std::pair<const graph::Stage*, double*>> unknown;
  for (size_t i = 0; i < stages.size(); ++i) {
    const auto [entry, is_new] = estimates_.try_emplace(texts[i], HUGE_VAL);
    if (is_new) unknown.emplace_back(stages[i], &entry->second);
  }
  parallel_for(unknown.size(), [&](size_t i) {
    if (const auto problem = Problem::of(*unknown[i].first, sizes_, target_))
      *unknown[i].second = problem->search(kBriefEffort)[0].microseconds;
  });
  Times times;
  auto text = texts.begin();
  for (const Choice& choice : choices) {
    times.emplace_back();
    for (const Option& option : choice) {
      double& total = times.back().emplace_back(0);
      for (size_t i = 0; i < option.size(); ++i) total += estimates_.at(*text++);
    }
  }
  return times;
}

bool Estimator::measure_close_options(const std::vector<Choice>& choices, Round round, Times& estimates) const {
  const double closeness = round == Round::First ? kClose : kStillClose;
  std::vector<std::vector<size_t>> close(choices.size());
  std::vector<graph::Stage> stages;
  for (size_t i = 0; i < choices.size(); ++i) {
    for (size_t option = 0; option < choices[i].size(); ++option) {
      if (estimates[i][option] < closeness * std::ranges::min(estimates[i])) close[i].push_back(option);
    }
    if (close[i].size() < 2) close[i].clear();
    for (const size_t option : close[i])
      stages.insert(stages.end(), choices[i][option].begin(), choices[i][option].end());
  }
  const std::optional<std::vector<double>> measured = stages.empty() ? std::nullopt : measure_(stages, round);
  if (!measured) return false;
  auto next = measured->begin();
  for (size_t i = 0; i < choices.size(); ++i) {
    std::vector<double> totals;
    for (const size_t option : close[i]) {
      totals.push_back(0);
      for (size_t stage = 0; stage < choices[i][option].size(); ++stage) totals.back() += *next++;
    }
    if (totals.empty() || std::isinf(std::ranges::min(totals))) continue;
    // The other options stay as far behind the best as the cost model had them.
    const double scale = std::ranges::min(totals) / std::ranges::min(estimates[i]);
    for (double& estimate : estimates[i]) estimate *= scale;
    for (size_t j = 0; j < totals.size(); ++j) estimates[i][close[i][j]] = totals[j];
  }
  return true;
}

}  // namespace tir2cl::schedule
