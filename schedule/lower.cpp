// Writes the kernel for a stage and a schedule. The kernel has the stage's phases in order:
//
//   for each reduction:
//     accumulators = identity
//     for the remainders of its axes:            staging.cpp, if operands are cached
//       for its `loop` and `unroll` factors:
//         for the tile, for the lanes:
//           accumulator = combine(accumulator, term)
//     combine the lanes' partial results         if the reduction is vectorised
//     combine the work-items' partial results    combining.cpp, if the reduction is split
//   for the tile, for the lanes:
//     output = value

#include "schedule/lower.h"

#include "graph/walk.h"
#include "schedule/combining.h"
#include "schedule/prefetching.h"
#include "schedule/staging.h"
#include "schedule/wide_reads.h"

namespace tir2cl::schedule {
namespace {

using namespace ir;

class Lowering {
 public:
  Lowering(const Workload& workload, const Schedule& schedule, const Nest& nest)
      : stage_(workload.stage),
        nest_(nest),
        last_(workload.reductions()),
        kernel_{workload, nest, {workload, schedule, nest}} {}

  Stmt run() {
    Bindings positions = place_groups();
    positions.merge(place_work_items());
    Block body;
    for (size_t phase = 0; phase < last_; ++phase) append(body, reduce(phase));
    append(body, write_outputs());
    body = substitute(when(is_needed(), std::move(body)), positions);
    Block whole = kernel_.allocations;
    append(whole, body);
    return make_stmt(Kernel{axes_, std::move(whole), /*hand_threaded=*/true}, kernel_.location);
  }

 private:
  using Operands = std::unordered_map<Expr, Expr, ExprHash, ExprEqual>;

  bool works_together() const { return !nest_.caches.empty() || nest_.split_dimension; }

  /// The grid has three dimensions, so the last one counts all the remainders that are left.
  Bindings place_groups() {
    const std::vector<graph::Axis> rests = kernel_.remainders();
    Bindings positions;
    for (uint8_t dimension = 0; dimension < 3 && dimension < std::max<size_t>(rests.size(), 1); ++dimension) {
      const auto first = rests.begin() + dimension;
      const std::vector<graph::Axis> own(first, dimension == 2 || rests.empty() ? rests.end() : first + 1);
      const Expr extent = point_count(own);
      const Var var = make_var(own.size() == 1 ? own[0].var->name : "group", extent->type);
      axes_.push_back({{false, dimension}, var, extent});
      positions.merge(unflatten(own, ref(var)));
    }
    return positions;
  }

  Bindings place_work_items() {
    Bindings positions;
    LoopAxes bound;
    for (size_t i = 0; i < nest_.factors.size(); ++i) {
      if (nest_.factors[i].kind == Action::Bind) bound.push_back(kernel_.counters.factors[i]);
    }
    auto next = bound.begin();
    for (uint8_t dimension = 0; dimension < 3 && (dimension == 0 || nest_.group[dimension] > 1); ++dimension) {
      const bool is_split = dimension == nest_.split_dimension;
      const LoopAxis& items =
          kernel_.items.emplace_back(LoopAxis{make_var(is_split ? "part" : "item"), nest_.group[dimension]});
      axes_.push_back({{true, dimension}, items.var, int32(items.extent)});
      LoopAxes own;
      while (!is_split && point_count(own) < items.extent) own.push_back(*next++);
      positions.merge(unflatten(own, ref(items.var)));
    }
    for (size_t i = 0; i < nest_.factors.size(); ++i) {
      if (nest_.factors[i].kind == Action::Split) positions[kernel_.counters.factors[i].var] = part();
    }
    return positions;
  }

  Expr part() const { return ref(kernel_.items[*nest_.split_dimension].var); }

  /// A work-item that has no output, and that no other waits for, need not start.
  Expr is_needed() const {
    Expr needed = boolean(true);
    if (works_together()) return needed;
    for (const Guard& guard : kernel_.counters.guards[last_]) {
      const auto is_used = [&](const LoopAxis& loop_axis) { return uses(guard.condition, loop_axis.var); };
      if (std::ranges::none_of(kernel_.factors(Action::Tile), is_used)) needed = both(needed, guard.condition);
    }
    return needed;
  }

  /// The written-out counters along which an operand may be read a vector at a time. In a tensor, unlike in a cache, a
  /// vector must not span a step that a guard turns off, or an output that is stored meanwhile.
  LoopAxes steps_of_vectors(size_t phase, bool is_cached) const {
    LoopAxes loop_axes;
    if (!is_cached && (phase == last_ || !is_constant(stage_.reductions[phase].condition, 1))) return loop_axes;
    for (size_t i = 0; i < nest_.factors.size(); ++i) {
      const Counter& factor = nest_.factors[i];
      const auto is_guarded = [&](const Guard& guard) {
        return uses(guard.condition, kernel_.counters.factors[i].var);
      };
      if (factor.is_unrolled() && factor.kind != Action::Vectorize && factor.is_in(phase) &&
          (is_cached || std::ranges::none_of(kernel_.counters.guards[phase], is_guarded)))
        loop_axes.push_back(kernel_.counters.factors[i]);
    }
    return loop_axes;
  }

  LoopAxes sum_lanes(size_t phase) const {
    return phase == last_ ? LoopAxes() : kernel_.factors(Action::Vectorize, phase);
  }

  /// What each operand of a phase becomes. With `zero_outside`, an operand is zero in the tail of a reduction.
  Operands read_operands(size_t phase, Staging& staging, Prefetching* prefetching, bool zero_outside) const {
    Operands operands;
    const auto& all = kernel_.workload.phases[phase].operands;
    for (size_t i = 0; i < all.size(); ++i) {
      const Cache* cache = nest_.cache_of(phase, i);
      Expr inside = boolean(true);
      for (const Guard& guard : kernel_.counters.guards[phase]) {
        const bool applies = zero_outside || (cache != nullptr && phase != last_);
        if (applies && (guard.axes & all[i].axes) != 0) inside = both(inside, guard.condition);
      }
      Exprs values = all[i].values;
      for (Expr& value : values) value = guarded(inside, in_kernel(phase, value, {}));
      if (cache != nullptr) values = staging.cache(*cache, values);
      for (Expr& value : values)
        value = with_wide_reads(value, steps_of_vectors(phase, cache != nullptr), sum_lanes(phase));
      if (nest_.prefetches(phase, i)) values = prefetching->prefetch(all[i], values);
      for (size_t j = 0; j < values.size(); ++j) operands[all[i].values[j]] = values[j];
    }
    return operands;
  }

  /// An expression of the stage in terms of the kernel's counters, accumulators and operands.
  Expr in_kernel(size_t phase, const Expr& expr, const Operands& operands) const {
    if (const auto found = operands.find(expr); found != operands.end()) return found->second;
    if (operands.empty() || !expr->reads_memory) return substitute(kernel_.counters.in_phase(phase, expr), results_);
    return map_args(expr, [&](const Expr& arg) { return in_kernel(phase, arg, operands); });
  }

  /// Whether a tail can add products of zeros, which keeps branches out of the innermost loops. A condition around each
  /// packed value would keep those from sharing their word.
  bool can_add_zeros(size_t phase) const {
    const Phase& work = kernel_.workload.phases[phase];
    for (size_t i = 0; i < work.operands.size(); ++i) {
      if (work.operands[i].is_packed() && nest_.cache_of(phase, i) == nullptr) return false;
    }
    return work.sums_products && std::ranges::all_of(kernel_.counters.guards[phase], [&](const Guard& guard) {
             return std::ranges::all_of(work.operands,
                                        [&](const Operand& operand) { return (operand.axes & guard.axes) != 0; });
           });
  }

  /// The steps that `add_scaled` runs.
  LoopAxes scaled_steps(size_t phase) const {
    LoopAxes steps = kernel_.factors(Action::Unroll, phase);
    steps.resize(phase == 0 && nest_.scale ? nest_.scale->factors : 0);
    return steps;
  }

  /// Wraps `body` in loops. Each guard that depends on one of those loops leaves `guards`, and stands just inside the
  /// innermost such loop.
  Block guarded_loops(For::Kind kind, const LoopAxes& loop_axes, Block body, std::vector<Guard>& guards) const {
    for (const LoopAxis& loop_axis : loop_axes) {
      std::erase_if(guards, [&](const Guard& guard) {
        const bool belongs_here = uses(guard.condition, loop_axis.var);
        if (belongs_here) body = when(guard.condition, std::move(body));
        return belongs_here;
      });
      body = kernel_.repeat(kind, {loop_axis}, std::move(body));
    }
    return body;
  }

  /// Wraps `steps` in a phase's inner loops. Each step runs through the unrolled loops before the next one starts.
  Block inner_loops(size_t phase, const std::vector<Block>& steps, const std::vector<Guard>& guards,
                    Block prefetches) const {
    LoopAxes unrolled = kernel_.factors(Action::Unroll, phase);
    unrolled.erase(unrolled.begin(), unrolled.begin() + std::ssize(scaled_steps(phase)));
    Block body = std::move(prefetches);
    std::vector<Guard> left;
    for (const Block& step : steps) {
      left = guards;
      append(body, guarded_loops(For::Unrolled, unrolled, step, left));
    }
    body = guarded_loops(For::Serial, kernel_.factors(Action::Loop, phase), std::move(body), left);
    for (const Guard& guard : left) body = when(guard.condition, std::move(body));
    return body;
  }

  /// Whether the sums of a phase take their turns, each with all of its unrolled steps, which keeps fewer operands in
  /// registers. Operands that are not cached may share their reads, which would then stay in registers instead.
  bool sums_take_turns(size_t phase) const {
    return phase == 0 && graph::has_separate_sums(stage_.reductions[0].reducer) &&
           nest_.caches.size() == kernel_.workload.phases[0].operands.size();
  }

  Block outer_loops(size_t phase, const Staging& staging, Block body) const {
    if (phase == 0 && !nest_.caches.empty()) return staging.loop_around(body);
    for (const graph::Axis& axis : kernel_.remainders(phase)) body = kernel_.repeat(axis, std::move(body));
    return body;
  }

  /// A work-item's own element of a new array, which has one for each of its outputs and each of `lanes`.
  Expr new_accumulator(const std::string& name, Type type, LoopAxes lanes = {}) {
    for (const Action::Kind kind : {Action::Vectorize, Action::Tile})
      std::ranges::copy(kernel_.factors(kind), std::back_inserter(lanes));
    return read(kernel_.allocate(name, type, Scope::Local, point_count(lanes)), flatten(lanes));
  }

  /// Adds up the steps that have one scale, and adds the product of the two to `total`.
  Block add_scaled(const Expr& total, const Operands& operands) {
    const Phase& phase = kernel_.workload.phases[0];
    const Expr& scale = phase.operands[nest_.scale->operand].values[0];
    Expr term;
    for (const Expr& factor : factors_of(stage_.reductions[0].terms[0], phase)) {
      if (!equal(factor, scale)) term = term ? term * factor : factor;
    }
    const Expr sum = new_accumulator("unscaled", total->type);
    Block block = kernel_.for_each_output({kernel_.assign(sum, stage_.reductions[0].reducer.identities[0])});
    append(block, kernel_.repeat(For::Unrolled, scaled_steps(0),
                                 kernel_.for_each_output({kernel_.assign(sum, sum + in_kernel(0, term, operands))})));
    append(block, kernel_.for_each_output({kernel_.assign(total, total + sum * operands.at(scale))}));
    return block;
  }

  /// Combines the lanes of `partial` into the one accumulator of each output.
  Block combine_lanes(const graph::Reducer& reducer, const Expr& partial, const LoopAxis& lanes) {
    Expr value = substitute(partial, {{lanes.var, int32(0)}});
    for (int64_t lane = 1; lane < lanes.extent; ++lane)
      value = graph::combine(reducer, {value}, {substitute(partial, {{lanes.var, int32(lane)}})})[0];
    accumulators_ = {new_accumulator("combined", partial->type)};
    return kernel_.for_each_output({kernel_.assign(accumulators_[0], value)});
  }

  Block reduce(size_t phase) {
    const graph::Reduction& reduction = stage_.reductions[phase];
    const LoopAxes lanes = sum_lanes(phase);
    const auto for_each_accumulator = [&](Block body) {
      return kernel_.for_each_output(kernel_.repeat(For::Vectorized, lanes, std::move(body)));
    };
    Staging staging(kernel_);
    Prefetching prefetching(kernel_);
    const bool adds_zeros = can_add_zeros(phase);
    const Operands operands = read_operands(phase, staging, &prefetching, adds_zeros);

    Block start;
    Exprs terms;
    accumulators_.clear();
    for (size_t i = 0; i < reduction.terms.size(); ++i) {
      accumulators_.push_back(new_accumulator(reduction.results[i]->name, reduction.results[i]->type, lanes));
      start.push_back(kernel_.assign(accumulators_[i], reduction.reducer.identities[i]));
      terms.push_back(in_kernel(phase, reduction.terms[i], operands));
    }
    std::vector<Block> steps{accumulate(kernel_, reduction.reducer, accumulators_, terms)};
    if (sums_take_turns(phase)) {
      const Block additions = std::exchange(steps, {})[0];
      for (const Stmt& addition : additions) steps.push_back({addition});
    }
    for (Block& step : steps) step = for_each_accumulator(when(in_kernel(phase, reduction.condition, {}), step));
    if (phase == 0 && nest_.scale) steps = {add_scaled(accumulators_[0], operands)};
    Block block = for_each_accumulator(std::move(start));
    append(block, prefetching.before_loops());
    append(block,
           outer_loops(phase, staging,
                       inner_loops(phase, steps, adds_zeros ? std::vector<Guard>() : kernel_.counters.guards[phase],
                                   prefetching.in_each_trip())));
    if (!lanes.empty()) append(block, combine_lanes(reduction.reducer, Expr(accumulators_[0]), lanes[0]));
    for (size_t i = 0; i < accumulators_.size(); ++i) results_[reduction.results[i]] = accumulators_[i];
    if (nest_.combining == Combining::AllReduce && !kernel_.factors(Action::Split, phase).empty())
      block.push_back(all_reduce(kernel_, reduction.reducer, accumulators_));
    return block;
  }

  /// Stores one vector of each output.
  Block store_vector(const Operands& operands) const {
    Block values, stores;
    for (const graph::Output& output : stage_.outputs) {
      Expr condition = in_kernel(last_, output.condition, {});
      Expr value = in_kernel(last_, output.value, operands);
      Exprs indices;
      for (const Expr& index : output.indices) indices.push_back(in_kernel(last_, index, {}));
      if (reads_its_outputs()) {
        condition = condition->reads_memory ? hold("is_stored", condition, kernel_.location, values) : condition;
        value = hold("value", guarded(condition, value), kernel_.location, values);
      }
      append(stores, when(condition, {make_stmt(Store{output.tensor, indices, value}, kernel_.location)}));
    }
    append(values, stores);
    for (const std::optional<size_t> phase : {std::optional<size_t>(), std::optional(last_)})
      values = kernel_.repeat(For::Vectorized, kernel_.factors(Action::Vectorize, phase), std::move(values));
    Expr is_own = boolean(true);
    for (const Guard& guard : kernel_.counters.guards[last_]) is_own = both(is_own, guard.condition);
    return when(is_own, std::move(values));
  }

  /// Whether one output must be computed before another is stored.
  bool reads_its_outputs() const {
    const auto is_output = [&](const Expr& part) {
      return std::ranges::count(stage_.outputs, part->memory, &graph::Output::tensor) > 0;
    };
    return stage_.outputs.size() > 1 && std::ranges::any_of(stage_.outputs, [&](const graph::Output& output) {
             return contains(output.value, is_output);
           });
  }

  Block write_outputs() {
    if (nest_.combining == Combining::Exchange) {
      const graph::Reduction& reduction = stage_.reductions[0];
      return exchange(kernel_, reduction.reducer, accumulators_, [&](const Exprs& totals) {
        for (size_t i = 0; i < totals.size(); ++i) results_[reduction.results[i]] = totals[i];
        return store_vector({});
      });
    }
    Staging staging(kernel_);
    Block body = store_vector(read_operands(last_, staging, nullptr, /*zero_outside=*/false));
    body = kernel_.repeat(For::Unrolled, kernel_.factors(Action::Tile), std::move(body));
    body = kernel_.repeat(For::Unrolled, kernel_.factors(Action::Tile, last_), std::move(body));
    body = outer_loops(last_, staging, std::move(body));
    const bool all_have_the_same = nest_.split_dimension && kernel_.factors(Action::Split, last_).empty();
    return when(all_have_the_same ? equals(part(), 0) : boolean(true), std::move(body));
  }

  const graph::Stage& stage_;
  const Nest& nest_;
  /// The phase that writes the outputs.
  const size_t last_;
  KernelWriter kernel_;
  std::vector<Kernel::Axis> axes_;
  /// What stands for the result of each reduction so far, and the accumulators of the latest.
  Bindings results_;
  Exprs accumulators_;
};

}  // namespace

Stmt lower(const Workload& workload, const Schedule& schedule, const Nest& nest) {
  return Lowering(workload, schedule, nest).run();
}

}  // namespace tir2cl::schedule
