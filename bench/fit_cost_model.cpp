// fit_cost_model PROFILE RECORDS [SIZE=N]... FILE.tir...
//
// Fits the costs in schedule/machine.cpp to the measurements that `tune --records RECORDS` made of those files, on the
// device whose profile `tir2cl devices -o PROFILE` saved. It prints the new figures, and for each kernel how much
// slower than the fastest measured schedule the one is that the model prefers, before and after. Each measurement goes
// to the standard error, beside its new estimate.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "driver/compile.h"
#include "graph/walk.h"
#include "runtime/device_profile.h"
#include "schedule/planner.h"
#include "support/parallel.h"
#include "tune/kernels.h"
#include "tune/records.h"

namespace tir2cl {
namespace {

using schedule::Machine;

constexpr int kSteps = 6000;
/// The weights of getting a kernel's time right, beside the order of its schedules, and of staying near the old
/// figures.
constexpr double kLevelWeight = 0.1;
constexpr double kPriorWeight = 3e-4;
/// The model's choice is blurred over the schedules whose estimates are within about this share of the lowest.
constexpr double kBlur = 0.04;
constexpr double kRegretWeight = 0.25;
constexpr double kOutlier = 0.4;
/// The time of a shorter kernel is mostly that of its launch, which varies.
constexpr double kShortest = 8.5;
constexpr size_t kFewestSamples = 12;

struct Sample {
  schedule::Features features;
  double microseconds = 0;
  std::string schedule;
};

/// The measurements of one kernel at one set of sizes.
struct Series {
  std::string name;
  std::vector<Sample> samples;
};

struct Score {
  double loss = 0;
  /// The time of the schedule with the lowest estimate, over the lowest time.
  double regret = 1;
};

Score score(const Series& series, const Machine& machine) {
  const double fastest = std::ranges::min(series.samples, {}, &Sample::microseconds).microseconds;
  std::vector<double> estimates;
  estimates.reserve(series.samples.size());
  for (const Sample& sample : series.samples) estimates.push_back(estimate(sample.features, machine).microseconds);
  const auto chosen = std::ranges::min_element(estimates);
  double weights = 0, sum = 0, squares = 0, chances = 0, regret = 0;
  for (size_t i = 0; i < estimates.size(); ++i) {
    const double time = series.samples[i].microseconds;
    // A schedule matters if it is fast, or if the model takes it to be.
    const double weight = std::max(fastest / time, *chosen / estimates[i]);
    // A kernel that spills may be slower by any factor.
    const double error = std::asinh(std::log(estimates[i] / time) / kOutlier) * kOutlier;
    const double chance = std::exp((1 - estimates[i] / *chosen) / kBlur);
    weights += weight;
    sum += weight * error;
    squares += weight * error * error;
    chances += chance;
    regret += chance * std::log(time / fastest);
  }
  const double level = std::pow(sum / weights, 2);
  return {squares / weights - level + kLevelWeight * level + kRegretWeight * regret / chances,
          series.samples[chosen - estimates.begin()].microseconds / fastest};
}

Machine fit(const std::vector<Series>& all, const Machine& start) {
  const auto loss_of = [&](const Machine& machine) {
    double loss = 0;
    double weights = 0;
    for (const Series& series : all) {
      const double weight = std::sqrt(series.samples.size());
      loss += weight * score(series, machine).loss;
      weights += weight;
    }
    loss /= weights;
    for (const auto& figure : schedule::fitted_figures())
      loss += kPriorWeight * std::pow(std::log(machine.*figure.value / start.*figure.value), 2);
    return loss;
  };
  schedule::Random random;
  Machine best = start;
  double lowest = loss_of(best);
  for (int step = 0; step < kSteps; ++step) {
    Machine next = best;
    std::normal_distribution<double> change(0, step % 2 == 0 ? 0.4 : 0.08);
    const auto figures = schedule::fitted_figures();
    do {
      next.*figures[random() % figures.size()].value *= std::exp(change(random));
    } while (random() % 2 == 0);
    if (const double loss = loss_of(next); loss < lowest) std::tie(lowest, best) = std::pair(loss, next);
  }
  fmt::print("loss {:.5f} -> {:.5f}\n", loss_of(start), lowest);
  return best;
}

void add_series(const ir::Function& function, const codegen::Target& target, const tune::Records& records,
                const std::map<std::string, int64_t>& given, std::map<std::string, Series>& all) {
  const std::vector<schedule::Sizes> sizes = schedule::typical_sizes(function, given);
  ir::Diagnostics ignored;
  const auto record_of = [&](const graph::Stage& stage) {
    return records.find({tune::unit_of(stage, {}).key(), target.name, target.driver});
  };
  // With the recorded times, the choices among stages fall much as they did in `tune`.
  std::vector<graph::Stage> stages;
  const auto replay = [&](const std::vector<graph::Stage>& asked, schedule::Round) {
    std::vector<double> times;
    for (const graph::Stage& stage : asked) {
      double& best = times.emplace_back(HUGE_VAL);
      const tune::KernelRecord* record = record_of(stages.emplace_back(stage));
      if (record == nullptr) continue;
      for (const auto& measurement : record->measured) best = std::min(best, measurement.second.back());
    }
    return times;
  };
  const graph::Graph graph =
      schedule::prepare_graph(function, sizes, {{.target = target, .level = 3}, ignored}, replay);
  graph::for_each_stage(graph.nodes, [&](const graph::Stage& stage) { stages.push_back(stage); });
  for (const graph::Stage& stage : stages) {
    const auto problem = schedule::Problem::of(stage, sizes, target);
    const tune::KernelRecord* record = record_of(stage);
    if (!problem || record == nullptr || all.contains(record->key + "0")) continue;
    for (const auto& [text, times] : record->measured) {
      const auto features = problem->features(schedule::parse_schedule(text).value());
      for (size_t i = 0; i < features.size(); ++i) {
        Series& series = all[record->key + std::to_string(i)];
        series.name = function.name;
        series.samples.push_back(
            {features[i], times.at(i), describe(problem->workload(), *schedule::parse_schedule(text))});
      }
    }
  }
}

void print_samples(const Series& series, const Machine& machine) {
  for (const Sample& sample : series.samples) {
    const schedule::Estimate guess = estimate(sample.features, machine);
    fmt::print(stderr,
               "{} {:.1f} {:.1f} issue {:.0f} pipeline {:.0f} cache {:.0f} latency {:.0f} registers {:.0f} waves {} "
               "code {:.0f}: {}\n",
               series.name, sample.microseconds, guess.microseconds, guess.issue, guess.pipeline, guess.cache,
               guess.latency, guess.registers, guess.resident_waves, sample.features.code_size, sample.schedule);
  }
}

void run(const std::vector<std::string>& words) {
  const codegen::Target target = codegen::target_of(parse_file(words.at(1), runtime::parse_profile));
  const tune::Records records = tune::Records::load(words.at(2));
  std::map<std::string, Series> by_key;
  std::map<std::string, int64_t> sizes;
  for (size_t i = 3; i < words.size(); ++i) {
    if (const size_t sign = words[i].find('='); sign != std::string::npos) {
      sizes[words[i].substr(0, sign)] = std::stoll(words[i].substr(sign + 1));
      continue;
    }
    ir::Diagnostics ignored;
    for (ir::Function& function : driver::parse(driver::read_source(words[i]), {}, ignored)) {
      if (function.name == "main") function.name = std::filesystem::path(words[i]).parent_path().filename();
      add_series(function, target, records, sizes, by_key);
    }
  }
  std::vector<Series> all;
  for (auto& entry : by_key) {
    const std::vector<Sample>& samples = entry.second.samples;
    if (samples.size() >= kFewestSamples &&
        std::ranges::min(samples, {}, &Sample::microseconds).microseconds >= kShortest)
      all.push_back(std::move(entry.second));
  }
  std::ranges::sort(all, {}, &Series::name);
  const Machine before = schedule::machine_of(target);
  const Machine after = fit(all, before);
  for (const Series& series : all) {
    print_samples(series, after);
    const Score now = score(series, after);
    fmt::print("{:50} {:4} schedules, best {:7.1f} us, regret {:.2f} -> {:.2f}, loss {:.3f}\n", series.name,
               series.samples.size(), std::ranges::min(series.samples, {}, &Sample::microseconds).microseconds,
               score(series, before).regret, now.regret, now.loss);
  }
  for (const auto& figure : schedule::fitted_figures()) fmt::print(".{} = {:.3g},\n", figure.name, after.*figure.value);
}

}  // namespace
}  // namespace tir2cl

int main(int count, char** words) {
  try {
    tir2cl::parallel_for(1, [&](size_t) { tir2cl::run({words, words + count}); });
    return 0;
  } catch (const std::exception& error) {
    fmt::print(stderr, "{}\nusage: fit_cost_model PROFILE RECORDS [SIZE=N]... FILE.tir...\n", error.what());
    return 2;
  }
}
