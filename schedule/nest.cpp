// Applies a schedule's actions to a stage's axes, and refuses a schedule that has no kernel. For a product of
// 64 x 64 x 64, `vectorize n 4; bind n 16; bind m 8; unroll k 4` leaves 8 groups of 128 work-items, each of which
// loops 16 times.

#include "schedule/nest.h"

#include <algorithm>
#include <numeric>

#include "ir/fold.h"
#include "schedule/cache_layout.h"

namespace tir2cl::schedule {
namespace {

/// Drivers keep a few bytes of shared memory for themselves, and pad arrays.
constexpr int64_t kReservedSharedBytes = 256;
/// Beyond these, a driver takes seconds to compile the kernel or keeps its accumulators in memory.
constexpr int64_t kMaxUnrolledFactor = 16;
constexpr int64_t kMaxAccumulators = 128;
constexpr int64_t kMaxUnrolledStatements = 800;
constexpr int64_t kMaxAllReduced = 16;
constexpr int64_t kMaxPrefetched = 192;
/// Up to here, one work-item can add up all the parts of an output quicker than a tree of work-items can.
constexpr int64_t kMaxPartsExchanged = 16;
/// With fewer steps, taking a factor out of their sum saves too little to pay for the registers.
constexpr int64_t kFewestScaledSteps = 4;

class Builder {
 public:
  Builder(const Workload& workload, const codegen::Target& target) : workload_(workload), target_(target) {
    for (size_t i = 0; i < workload.axes.size(); ++i) {
      const Axis& axis = workload.axes[i];
      nest_.remainders.push_back({.axis = i,
                                  .extent = axis.extent,
                                  .phase = axis.is_spatial ? std::nullopt : std::optional(axis.phase),
                                  .axes = only(i),
                                  .runs = {{i, static_cast<double>(axis.extent), 1}}});
      divisors_[i] = axis.divisor;
    }
    std::ranges::reverse(nest_.remainders);
  }

  std::optional<Nest> build(const Schedule& schedule) {
    nest_.factors.reserve(schedule.size());
    const bool is_valid = std::ranges::all_of(schedule, [&](const Action& action) { return apply(action); }) &&
                          settle_shared_axis() && writes_whole_texels() && size_tile() && can_prefetch() &&
                          counts_fit() && size_shared_memory();
    if (is_valid) find_scale();
    return is_valid ? std::optional(std::move(nest_)) : std::nullopt;
  }

 private:
  using Position = std::vector<Counter>::iterator;

  Position remainder_of(size_t axis) { return std::ranges::find(nest_.remainders, axis, &Counter::axis); }

  bool apply(const Action& action) {
    if (action.is_about_operand()) return add_cache(action);
    const auto rest = remainder_of(action.subject);
    if (rest == nest_.remainders.end()) return false;
    if (action.kind == Action::Fuse) return fuse(rest, remainder_of(action.amount));
    if (action.kind == Action::Reorder) {
      std::rotate(nest_.remainders.begin(), rest, rest + 1);
      return true;
    }
    if (!suits(action, *rest)) return false;
    nest_.factors.push_back(take(action, *rest));
    return !nest_.factors.back().is_work_item() || add_work_items(action);
  }

  bool suits(const Action& action, const Counter& rest) const {
    if (action.amount < 2) return false;
    const bool is_spatial = !rest.phase;
    switch (action.kind) {
      case Action::Vectorize:
        return (is_spatial || (rest.phase == 0 && workload_.phases[0].is_plain_reduction)) && nest_.factors.empty() &&
               rest.runs.size() == 1 && ir::is_vector_length(action.amount) &&
               divisors_[rest.axis] % action.amount == 0;
      case Action::Tile: return is_spatial && action.amount <= kMaxUnrolledFactor;
      case Action::Bind: return is_spatial && action.amount <= target_.max_group_size;
      case Action::Unroll: return !is_spatial && action.amount <= kMaxUnrolledFactor;
      case Action::Loop: return !is_spatial && action.amount <= target_.local_memory_bytes;
      default:
        return action.amount <= target_.max_group_size &&
               (!is_spatial ||
                std::ranges::all_of(rest.runs, [&](const Run& run) { return workload_.axes[run.axis].is_broadcast; }));
    }
  }

  /// Where axes were fused, a factor uses up the first before it goes on to the next.
  Counter take(const Action& action, Counter& rest) {
    int64_t& divisor = divisors_[rest.axis];
    Counter factor{action.kind, rest.axis, action.amount, rest.phase, rest.axes, {}, divisor % action.amount != 0};
    auto wanted = static_cast<double>(action.amount);
    for (Run& run : rest.runs) {
      const double count = std::min(wanted, run.count);
      if (count > 1) factor.runs.push_back({run.axis, count, run.step});
      run = {run.axis, run.count / count, run.step * count};
      wanted /= count;
    }
    rest.extent = ir::ceil_quotient(rest.extent, action.amount);
    const bool is_constant =
        std::ranges::all_of(rest.runs, [&](const Run& run) { return workload_.axes[run.axis].is_constant; });
    divisor = is_constant ? rest.extent : factor.has_tail ? 1 : divisor / action.amount;
    return factor;
  }

  bool fuse(Position inner, Position outer) {
    if (outer == nest_.remainders.end() || outer == inner || outer->phase != inner->phase ||
        inner->extent > kLongestAxis / outer->extent)
      return false;
    // A spatial axis that the work-items of a reduction share exists only while the outputs are written.
    const auto is_split = [&](const Counter& factor) {
      return factor.kind == Action::Split && (factor.axis == inner->axis || factor.axis == outer->axis);
    };
    if (std::ranges::any_of(nest_.factors, is_split)) return false;
    inner->extent *= outer->extent;
    inner->axes |= outer->axes;
    inner->runs.insert(inner->runs.end(), outer->runs.begin(), outer->runs.end());
    divisors_[inner->axis] *= divisors_[outer->axis];
    nest_.remainders.erase(outer);
    return true;
  }

  /// Binds that follow each other share a dimension of the group, and the splits have one to themselves.
  bool add_work_items(const Action& action) {
    if (action.kind == Action::Split) {
      const size_t phase = workload_.axes[action.subject].phase;
      if ((std::exchange(split_phases_, split_phases_ | only(phase)) & only(phase)) != 0) return false;
      if (nest_.split_dimension) return action.amount == nest_.parts();
      nest_.split_dimension = dimension_ += nest_.group[dimension_] > 1 ? 1 : 0;
    } else if (dimension_ == nest_.split_dimension) {
      ++dimension_;
    }
    nest_.group[dimension_] *= action.amount;
    return nest_.items() <= target_.max_group_size && nest_.group[dimension_] <= target_.max_group_extents[dimension_];
  }

  bool add_cache(const Action& action) {
    const auto& operands = workload_.phases[0].operands;
    if (action.subject >= std::min(operands.size(), kMaxAxes) || nest_.prefetches(0, action.subject) ||
        !operands[action.subject].can_be_cached || nest_.cache_of(0, action.subject) != nullptr)
      return false;
    if (action.kind == Action::Prefetch) {
      nest_.prefetched |= only(action.subject);
      return workload_.reductions() > 0;
    }
    if (action.amount < 1 || action.amount > 2) return false;
    nest_.caches.push_back({action.subject});
    nest_.copies = workload_.reductions() == 0 ? 1 : std::max(nest_.copies, action.amount);
    return true;
  }

  /// A spatial axis that is split is looped over after the reductions, so all of its counters move to the last phase.
  bool settle_shared_axis() {
    const size_t last = workload_.reductions();
    if ((split_phases_ & only(last)) == 0) return true;
    const auto split = std::ranges::find_if(
        nest_.factors, [](const Counter& factor) { return factor.kind == Action::Split && !factor.phase; });
    Counter& rest = *remainder_of(split->axis);
    rest.phase = last;
    for (Counter& factor : nest_.factors) {
      if ((factor.axes & rest.axes) == 0) continue;
      if (factor.kind == Action::Bind) return false;
      factor.phase = last;
    }
    return true;
  }

  bool writes_whole_texels() const {
    if (!workload_.channel_axis) return true;
    const Counter* first = nest_.factors.empty() ? nullptr : nest_.factors.data();
    return first != nullptr && first->kind == Action::Vectorize && first->axis == *workload_.channel_axis &&
           first->extent == workload_.axes[first->axis].extent;
  }

  bool size_tile() {
    for (const Counter& factor : nest_.factors) {
      if (factor.is_unrolled() && !factor.phase)
        (factor.kind == Action::Vectorize ? nest_.lanes : nest_.tile) *= factor.extent;
      if (factor.kind == Action::Vectorize && !workload_.axes[factor.axis].is_spatial) nest_.sum_lanes = factor.extent;
      // Two halves share a register.
      if (nest_.lanes * nest_.tile * std::max<int64_t>(nest_.sum_lanes / 2, 1) > kMaxAccumulators) return false;
    }
    for (size_t phase = 0; phase < workload_.phases.size(); ++phase) {
      int64_t statements = 1;
      for (const Counter& factor : nest_.factors) {
        if (factor.is_unrolled() && factor.is_in(phase) && factor.kind != Action::Vectorize)
          statements *= factor.extent;
        if (statements > kMaxUnrolledStatements) return false;
      }
    }
    return true;
  }

  /// A sum of halves keeps its factors, since without a small one it could overflow.
  void find_scale() {
    const Phase& phase = workload_.phases[0];
    if (!phase.is_plain_reduction || phase.type.is_half() || nest_.sum_lanes > 1 || phase.operands.size() < 2) return;
    for (size_t i = 0; i < phase.operands.size(); ++i) {
      if (!phase.operands[i].is_factor || nest_.cache_of(0, i) != nullptr) continue;
      Scale scale{i};
      for (const Counter& factor : nest_.factors) {
        if (factor.kind != Action::Unroll || factor.phase != 0) continue;
        if (factor.has_tail || (factor.axes & phase.operands[i].axes) != 0) break;
        ++scale.factors;
        scale.steps *= factor.extent;
      }
      if (scale.steps > nest_.scale.value_or(Scale{.steps = kFewestScaledSteps - 1}).steps) nest_.scale = scale;
    }
  }

  /// Every trip must run, since each one reads for the next, and the values must stay in registers.
  bool can_prefetch() const {
    const auto& operands = workload_.phases[0].operands;
    for (size_t operand = 0; nest_.prefetched != 0 && operand < operands.size(); ++operand) {
      int64_t values = std::ssize(operands[operand].values);
      for (const Counter& factor : nest_.factors) {
        if (factor.phase == 0 && factor.has_tail) return false;
        if (factor.is_unrolled() && factor.is_in(0) && (factor.axes & operands[operand].axes) != 0 &&
            std::ranges::any_of(operands[operand].reads,
                                [&](const Access& read) { return read.strides[factor.axis] > 0; }))
          values *= factor.extent;
      }
      if (nest_.prefetches(0, operand) && values > kMaxPrefetched) return false;
    }
    return true;
  }

  /// One 32-bit counter may stand for all remainders of the grid, and one for all loops around a cache or a prefetch.
  bool counts_fit() const {
    double groups = 1;
    double trips = 1;
    for (const Counter& rest : nest_.remainders) {
      groups *= rest.phase ? 1 : static_cast<double>(rest.extent);
      trips *= rest.phase == 0 ? static_cast<double>(rest.extent) : 1;
    }
    for (const Counter& factor : nest_.factors)
      trips *= factor.kind == Action::Loop ? static_cast<double>(factor.extent) : 1;
    return groups <= kLongestAxis && (trips <= kLongestAxis || (nest_.caches.empty() && nest_.prefetched == 0));
  }

  bool size_shared_memory() {
    const int64_t limit = target_.local_memory_bytes - kReservedSharedBytes;
    for (Cache& cache : nest_.caches) {
      const Operand& operand = workload_.phases[0].operands[cache.operand];
      if (!lay_out(cache, operand, nest_, limit)) return false;
      nest_.shared_bytes += cache.padded_elements * nest_.copies * std::ssize(operand.values) * operand.type().bytes();
    }
    if (!nest_.split_dimension) return nest_.shared_bytes <= limit;

    int64_t vector_bytes = 0;
    for (const graph::Reduction& reduction : workload_.stage.reductions) {
      for (const ir::Expr& term : reduction.terms) vector_bytes += term->type.bytes() * nest_.lanes * nest_.items();
    }
    const int64_t accumulators = nest_.lanes * nest_.tile;
    const bool only_first_is_split = workload_.reductions() == 1 && split_phases_ == only(0);
    if (only_first_is_split && (nest_.parts() <= kMaxPartsExchanged || nest_.tile * 2 >= nest_.parts())) {
      nest_.combining = Combining::Exchange;
      // One vector for each part keeps all work-items busy. More would save barriers, but cost resident groups.
      nest_.exchanged_vectors = std::min({nest_.tile, nest_.parts(), (limit - nest_.shared_bytes) / vector_bytes});
      nest_.shared_bytes += nest_.exchanged_vectors * vector_bytes;
      return nest_.exchanged_vectors > 0;
    }
    nest_.combining = Combining::AllReduce;
    nest_.shared_bytes += nest_.tile * vector_bytes;
    return accumulators <= kMaxAllReduced && nest_.shared_bytes <= limit;
  }

  const Workload& workload_;
  const codegen::Target& target_;
  Nest nest_;
  /// For each axis, a number that divides its remainder at every size.
  std::array<int64_t, kMaxAxes> divisors_{};
  size_t dimension_ = 0;
  /// A bit for each phase that has a Split.
  AxisSet split_phases_ = 0;
};

}  // namespace

std::optional<size_t> Nest::steps_after_sum_lanes(int64_t element_bytes) const {
  for (size_t i = 1; sum_lanes > 1 && i < factors.size(); ++i) {
    if (factors[i].axis != factors[0].axis) continue;
    const int64_t bytes = sum_lanes * factors[i].extent * element_bytes;
    const bool fits = factors[i].kind == Action::Unroll && factors[i].axes == factors[0].axes && !factors[i].has_tail;
    return fits && kVectorBytes % bytes == 0 ? std::optional(i) : std::nullopt;
  }
  return std::nullopt;
}

const Cache* Nest::cache_of(size_t phase, size_t operand) const {
  const auto found = std::ranges::find(caches, operand, &Cache::operand);
  return phase == 0 && found != caches.end() ? &*found : nullptr;
}

std::optional<Nest> apply(const Workload& workload, const Schedule& schedule, const codegen::Target& target) {
  return Builder(workload, target).build(schedule);
}

}  // namespace tir2cl::schedule
