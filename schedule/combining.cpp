// Writes the code that combines a reduction's partial results: within one work-item, and across the work-items that
// share the reduction. Across work-items it either emits an AllReduce, which codegen/finish/all_reduce.cpp lowers, or
// exchanges whole tiles through shared memory, so that each work-item finishes some of the outputs.

#include "schedule/combining.h"

#include "graph/walk.h"

namespace tir2cl::schedule {

using namespace ir;

Block accumulate(const KernelWriter& kernel, const graph::Reducer& reducer, const Exprs& accumulators,
                 const Exprs& values) {
  Block block;
  // With several values, each new one may depend on all the old ones.
  const bool are_apart = values.size() == 1 || graph::has_separate_sums(reducer);
  const auto held = [&](const char* name, const Expr& value) {
    return are_apart ? value : hold(name, value, kernel.location, block);
  };
  Exprs so_far, terms;
  for (size_t i = 0; i < values.size(); ++i) {
    so_far.push_back(held("so_far", accumulators[i]));
    terms.push_back(held("term", values[i]));
  }
  const Exprs next = graph::combine(reducer, so_far, terms);
  for (size_t i = 0; i < next.size(); ++i) block.push_back(kernel.assign(accumulators[i], next[i]));
  return block;
}

Stmt all_reduce(const KernelWriter& kernel, const graph::Reducer& reducer, const Exprs& accumulators) {
  AllReduce all{.condition = boolean(true), .threads = {kernel.items[*kernel.nest.split_dimension].var}};
  for (int64_t position = 0; position < kernel.nest.lanes * kernel.nest.tile; ++position) {
    Bindings operands;
    for (size_t i = 0; i < accumulators.size(); ++i) {
      const Type type = accumulators[i]->type;
      operands[reducer.left[i]] = ref(all.left.emplace_back(make_var("left", type)));
      operands[reducer.right[i]] = ref(all.right.emplace_back(make_var("right", type)));
      all.values.push_back(read(accumulators[i]->memory, int32(position)));
    }
    for (const Expr& step : reducer.combined) all.combined.push_back(substitute(step, operands));
    all.identities.insert(all.identities.end(), reducer.identities.begin(), reducer.identities.end());
  }
  all.results = all.values;
  return make_stmt(std::move(all), kernel.location);
}

Block exchange(KernelWriter& kernel, const graph::Reducer& reducer, const Exprs& accumulators,
               const std::function<Block(const Exprs&)>& finish) {
  const Nest& nest = kernel.nest;
  const LoopAxes lanes = kernel.factors(Action::Vectorize);
  const LoopAxes tile = kernel.factors(Action::Tile);
  const Var& part = kernel.items[*nest.split_dimension].var;
  const LoopAxis other{make_var("other_part"), nest.parts()};
  const Var slot = make_var("slot");
  LoopAxes layout = lanes;
  layout.insert(layout.end(), kernel.items.begin(), kernel.items.end());
  layout.push_back({slot, nest.exchanged_vectors});

  Block publish, start;
  Exprs totals, partials;
  for (size_t i = 0; i < accumulators.size(); ++i) {
    const Type type = accumulators[i]->type;
    const Expr own = read(kernel.allocate("partials", type, Scope::Shared, point_count(layout)), flatten(layout));
    publish.push_back(kernel.assign(own, accumulators[i]));
    partials.push_back(substitute(own, {{part, ref(other.var)}, {slot, ref(part)}}));
    totals.push_back(read(kernel.allocate("total", type, Scope::Local, nest.lanes), flatten(lanes)));
    start.push_back(kernel.assign(totals[i], reducer.identities[i]));
  }
  publish = kernel.repeat(For::Vectorized, lanes, std::move(publish));
  Block complete = kernel.repeat(For::Vectorized, lanes, std::move(start));
  append(complete, kernel.repeat(For::Unrolled, {other},
                                 kernel.repeat(For::Vectorized, lanes, accumulate(kernel, reducer, totals, partials))));

  Block block;
  for (int64_t first = 0; first < nest.tile; first += nest.exchanged_vectors) {
    const int64_t count = std::min(nest.exchanged_vectors, nest.tile - first);
    if (first > 0) block.push_back(kernel.barrier());
    for (int64_t i = 0; i < count; ++i) {
      Bindings at = unflatten(tile, int32(first + i));
      at[slot] = int32(i);
      append(block, substitute(publish, at));
    }
    block.push_back(kernel.barrier());
    Block round = complete;
    append(round, finish(totals));
    append(block, when(count == nest.parts() ? boolean(true) : less(ref(part), count),
                       substitute(round, unflatten(tile, ref(part) + first))));
  }
  return block;
}

}  // namespace tir2cl::schedule
