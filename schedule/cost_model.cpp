// A kernel is as slow as the worst of five limits, and somewhat slower since they do not overlap perfectly. The limits
// are worked out for the busiest compute unit, so a grid that fills the chip one and a half times costs two rounds.

#include "schedule/cost_model.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace tir2cl::schedule {
namespace {

/// A group is crowded if it leaves a work-item about half of its registers, and the driver may want more.
constexpr double kCrowdedShare = 0.55;
constexpr double kCrowdingRisk = 1.15;
/// The weight of the prior, which says that the figures are right, counted in measurements.
constexpr double kRidge = 1.5;
constexpr int kFittingSweeps = 60;

double instructions_of(const Features& kernel, const Machine& machine) {
  return machine.start_instructions + kernel.arithmetic + kernel.texture_accesses * machine.texture_instructions +
         kernel.buffer_accesses * machine.buffer_instructions + kernel.shared_accesses * machine.shared_instructions +
         kernel.guards * machine.guard_instructions + kernel.fetch_divisions * machine.fetch_instructions +
         kernel.loop_trips * machine.loop_instructions;
}

double reading_cycles(const Features& kernel, const Machine& machine) {
  const double texture =
      std::max(kernel.texel_reads * machine.texel_cycles, kernel.quad_lines * machine.quad_line_cycles) +
      kernel.texture_sectors * machine.texture_sector_cycles;
  const double buffer = kernel.buffer_sectors * machine.buffer_sector_cycles +
                        kernel.buffer_lines * machine.buffer_line_cycles +
                        kernel.buffer_words * machine.buffer_word_cycles;
  return texture + buffer + kernel.shared_passes * machine.shared_cycles +
         kernel.shared_words * machine.shared_word_cycles + kernel.varied_words * machine.varied_word_cycles;
}

/// The time of several limits that overlap in part.
double together(std::initializer_list<double> limits, const Machine& machine) {
  double sum = 0;
  for (const double limit : limits) sum += std::pow(limit, machine.overlap);
  return std::pow(sum, 1 / machine.overlap);
}

/// A work-item cannot do without `needed` registers, and the driver takes `wanted` if it can.
Estimate estimate_with(const Features& kernel, const Machine& machine, double needed, double wanted) {
  Estimate result;
  // Each scheduler has its own part of the register file.
  const double items = std::ceil(kernel.waves_per_group / machine.schedulers) * machine.schedulers * machine.wave;
  const double allowed = std::min(machine.item_registers, machine.registers / items);
  result.registers = std::min(wanted, allowed);
  const double least =
      std::max(std::lerp(needed, wanted, machine.stubborn_share), kernel.held_registers / machine.most_held_share);
  const double spilled = std::max(least - allowed, 0.0);
  const double instructions = instructions_of(kernel, machine) * (1 + machine.spill_cost * spilled);

  const double groups = std::ceil(kernel.groups / machine.units);
  const double waves_that_fit = std::min(
      std::floor(machine.registers / (machine.schedulers * machine.wave * result.registers)) * machine.schedulers,
      machine.waves);
  const double resident =
      std::clamp(std::floor(std::min({waves_that_fit / kernel.waves_per_group,
                                      machine.shared_bytes / (kernel.shared_bytes + 1), machine.groups})),
                 1.0, groups);
  result.resident_waves = resident * kernel.waves_per_group;

  const double writing =
      kernel.written_sectors * machine.written_sector_cycles + kernel.written_lines * machine.written_line_cycles;
  const double computing = instructions * machine.instruction_latency + kernel.shared_waits * machine.shared_latency;
  const double alone = std::max(computing, kernel.hidden_waits * machine.read_latency) +
                       kernel.read_waits * machine.read_latency + kernel.barriers * machine.barrier_latency;
  double unit_cycles = 0;
  const auto add_rounds = [&](double rounds, double groups_at_once) {
    if (groups_at_once == 0) return;
    const double waves = groups_at_once * kernel.waves_per_group;
    const double waves_each = std::ceil(waves / machine.schedulers);
    const double issue = waves_each * instructions + machine.few_waves_cost * instructions;
    const double pipeline = waves * (reading_cycles(kernel, machine) + writing);
    unit_cycles += rounds * together({issue, pipeline, alone, groups_at_once * machine.group_cycles}, machine);
    unit_cycles += rounds * kernel.barriers * machine.barrier_stall / groups_at_once;
    result.issue += rounds * issue;
    result.pipeline += rounds * pipeline;
    result.latency += rounds * alone;
  };
  add_rounds(std::floor(groups / resident), resident);
  add_rounds(1, std::fmod(groups, resident));

  const double evicted = std::min(resident * kernel.trip_bytes / machine.cache_bytes, 1.0);
  const double group_bytes =
      std::lerp(kernel.group_bytes, std::max(kernel.uncached_group_bytes, kernel.group_bytes), evicted);
  // A unit has only its own share of the way to the last cache.
  result.cache = groups * machine.units * group_bytes / machine.cache_bytes_per_cycle;
  const double missed = std::min(kernel.tensor_bytes / machine.outer_cache_bytes, 1.0);
  result.memory = kernel.tensor_bytes * missed / machine.memory_bytes_per_cycle;

  const double cycles = together({unit_cycles, result.cache, result.memory}, machine) +
                        kernel.code_size * machine.fetch_cycles +
                        result.resident_waves * writing * machine.write_exposure;
  result.microseconds = machine.launch_microseconds +
                        cycles * (1 + kernel.is_ragged * machine.ragged_cost) / machine.cycles_per_microsecond;
  return result;
}

std::vector<double> inputs_of(const Features& kernel, const Estimate& guess) {
  const double waves = kernel.groups * kernel.waves_per_group;
  const double cycles = guess.issue + guess.pipeline + guess.cache + guess.memory + guess.latency;
  std::vector<double> inputs{guess.microseconds,
                             guess.registers,
                             guess.resident_waves,
                             kernel.groups,
                             kernel.waves_per_group,
                             1 + kernel.held_registers,
                             1 + kernel.operand_registers,
                             1 + kernel.code_size,
                             1 + kernel.barriers,
                             1 + kernel.loop_trips,
                             1 + kernel.read_waits,
                             1 + kernel.hidden_waits,
                             kernel.groups * kernel.group_bytes + 1};
  for (const double each :
       {kernel.arithmetic, kernel.guards, kernel.varied_words, kernel.fetch_divisions, kernel.texel_reads,
        kernel.texture_sectors, kernel.quad_lines, kernel.written_lines, kernel.buffer_sectors, kernel.written_sectors,
        kernel.shared_passes, kernel.shared_accesses})
    inputs.push_back(waves * (each + kernel.arithmetic / 100) + 1);
  for (double& input : inputs) input = std::log(input);
  for (const double limit : {guess.issue, guess.pipeline, guess.cache, guess.latency})
    inputs.push_back(4 * limit / cycles);
  inputs.push_back(kernel.is_ragged);
  return inputs;
}

}  // namespace

Estimate estimate(const Features& kernel, const Machine& machine) {
  // A driver's use of registers is hard to foresee, and a few more can cost a resident group.
  const double needed = machine.base_registers + kernel.held_registers;
  const double early_reads = machine.live_share * std::min(kernel.operand_registers, machine.early_registers);
  Estimate result = estimate_with(kernel, machine, needed, needed + early_reads);
  const Estimate greedy = estimate_with(kernel, machine, needed, (needed + early_reads) * machine.register_doubt);
  result.microseconds = std::sqrt(result.microseconds * greedy.microseconds);
  // A smaller group is seldom much slower, and a kernel that spills for the size of its group can be many times so.
  const bool is_crowded = greedy.registers <= machine.item_registers * kCrowdedShare &&
                          greedy.registers < (needed + early_reads) * machine.register_doubt;
  if (is_crowded) result.microseconds *= kCrowdingRisk;
  result.microseconds *= std::max(kernel.code_size / machine.largest_code, 1.0) *
                         std::max(kernel.waves_per_group * machine.wave / machine.largest_group, 1.0);
  return result;
}

double CostModel::microseconds(const Features& features) const {
  const Estimate guess = estimate(features, machine_);
  if (weights_.empty()) return guess.microseconds;
  const std::vector<double> inputs = inputs_of(features, guess);
  double error = mean_error_;
  for (size_t i = 0; i < inputs.size(); ++i) error += weights_[i] * (inputs[i] - means_[i]);
  return guess.microseconds * std::exp(error);
}

void CostModel::observe(const Features& features, double microseconds) {
  const Estimate guess = estimate(features, machine_);
  if (microseconds > 0)
    observations_.push_back({inputs_of(features, guess), std::log(microseconds / guess.microseconds), microseconds});
}

/// Solves the regression by coordinate descent. Fast kernels weigh more, since only their order matters.
void CostModel::refit() {
  if (observations_.empty()) return;
  const size_t inputs = observations_[0].inputs.size();
  const double fastest = std::ranges::min(observations_, {}, &Observation::microseconds).microseconds;
  std::vector<double> importance;
  importance.reserve(observations_.size());
  for (const Observation& each : observations_) importance.push_back(std::pow(fastest / each.microseconds, 2));
  const auto weighted_sum = [&](const auto& value) {
    double sum = 0;
    for (size_t row = 0; row < importance.size(); ++row) sum += importance[row] * value(row);
    return sum;
  };
  const double total = std::reduce(importance.begin(), importance.end());
  mean_error_ = weighted_sum([&](size_t row) { return observations_[row].error; }) / total;
  means_.assign(inputs, 0);
  weights_.assign(inputs, 0);
  for (size_t i = 0; i < inputs; ++i)
    means_[i] = weighted_sum([&](size_t row) { return observations_[row].inputs[i]; }) / total;
  std::vector<double> residuals;
  residuals.reserve(observations_.size());
  for (const Observation& each : observations_) residuals.push_back(each.error - mean_error_);
  for (int sweep = 0; sweep < kFittingSweeps; ++sweep) {
    for (size_t i = 0; i < inputs; ++i) {
      const auto input = [&](size_t row) { return observations_[row].inputs[i] - means_[i]; };
      const double change =
          (weighted_sum([&](size_t row) { return input(row) * residuals[row]; }) - kRidge * weights_[i]) /
          (weighted_sum([&](size_t row) { return input(row) * input(row); }) + kRidge);
      weights_[i] += change;
      for (size_t row = 0; row < residuals.size(); ++row) residuals[row] -= change * input(row);
    }
  }
}

}  // namespace tir2cl::schedule
