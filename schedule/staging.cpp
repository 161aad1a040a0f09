// Writes the code by which a group fetches a cached operand into shared memory. With one copy there, the group passes
// two barriers in each trip of the loop, and nothing hides the wait for global memory. With a double buffer, the reads
// for the next trip are under way while this trip computes, and one barrier is enough. The two forms are, in outline:
//
//   for trip:                        shared[0] = operand(0); barrier
//     shared = operand(trip)         for trip:
//     barrier                          registers = operand(trip + 1)
//     compute(shared)                  compute(shared[trip % 2])
//     barrier                          shared[(trip + 1) % 2] = registers; barrier

#include "schedule/staging.h"

#include "ir/fold.h"

namespace tir2cl::schedule {

using namespace ir;

Staging::Staging(KernelWriter& kernel) : kernel_(kernel), loops_(kernel.remainders(0)) {
  const Expr trips = point_count(loops_);
  trip_ = {make_var("trip", trips->type), trips};
}

Exprs Staging::cache(const Cache& cache, const Exprs& values) {
  const std::string& name = kernel_.workload.phases[0].operands[cache.operand].reads[0].tensor->name;
  const int64_t copies = kernel_.nest.copies;
  std::vector<Memory> arrays;
  for (const Expr& value : values)
    arrays.push_back(kernel_.allocate(name + "_shared", value->type, Scope::Shared, cache.padded_elements * copies));
  LoopAxes loop_axes;
  Bindings at_zero;
  Expr address = copies == 1 ? int32(0) : ref(copy_) * cache.padded_elements;
  for (const Dimension& dimension : cache.dimensions) {
    for (const auto& [factor, step] : dimension.factors) {
      const Var& var = kernel_.counters.factors[factor].var;
      address = address + ref(var) * (step * dimension.stride);
      at_zero[var] = int32(0);
    }
    // The first factor of a window fetches all of it, with the others at zero.
    loop_axes.push_back({kernel_.counters.factors[dimension.factors[0].first].var, dimension.counter.extent});
  }

  const int64_t vectors = cache.elements / cache.fetch_width;
  const int64_t items = point_count(kernel_.items);
  const LoopAxis lane{make_var("fetch_lane"), cache.fetch_width};
  const LoopAxis step{make_var("fetch_step"), ceil_quotient(vectors, items)};
  const Expr vector = ref(step.var) * items + flatten(kernel_.items);
  // The lanes step only through the first dimension, so it shows which reads they have in common.
  if (!loop_axes.empty()) loop_axes[0].extent /= lane.extent;
  Bindings point = unflatten(loop_axes, vector);
  if (!loop_axes.empty()) point[loop_axes[0].var] = point[loop_axes[0].var] * lane.extent + ref(lane.var);
  point.merge(at_zero);
  const auto for_each_element = [&](const LoopAxis& lanes, const Expr& element, const Expr& source) {
    const Block one = kernel_.repeat(For::Vectorized, {lanes}, {kernel_.assign(element, source)});
    return kernel_.repeat(For::Unrolled, {step},
                          when(vectors % items == 0 ? boolean(true) : less(vector, vectors), one));
  };
  const auto in_registers = [&](const Expr& part) {
    const LoopAxis lanes{lane.var, uses(part, lane.var) ? lane.extent : 1};
    const Memory registers = kernel_.allocate(name + "_next", part->type, Scope::Local, lanes.extent * step.extent);
    Expr element = read(registers, lanes.extent > 1 ? flatten({lanes, step}) : ref(step.var));
    append(loads_, for_each_element(lanes, element, part));
    return element;
  };
  Exprs fetched = values;
  for (Expr& value : fetched) value = substitute(value, point);
  // Several values share their reads through the registers.
  if (copies > 1 || values.size() > 1) fetched = map_reads(std::move(fetched), in_registers);
  Exprs copied;
  for (size_t i = 0; i < values.size(); ++i) {
    append(stores_, for_each_element(lane, read(arrays[i], substitute(address, point)), fetched[i]));
    copied.push_back(read(arrays[i], address));
  }
  return copied;
}

Block Staging::at_trip(const Block& block, const Expr& trip, const Expr& turn) const {
  Bindings values = unflatten(loops_, trip);
  values[copy_] = cast(kInt32, floor_mod(turn, 2));
  return substitute(block, values);
}

Block Staging::loop_around(const Block& compute) const {
  const Expr trip = ref(trip_.var);
  if (kernel_.nest.copies == 1) {
    Block body = loads_;
    append(body, stores_);
    body.push_back(kernel_.barrier());
    append(body, compute);
    if (!loops_.empty()) body.push_back(kernel_.barrier());
    return kernel_.repeat(trip_, at_trip(body, trip, trip));
  }
  Block first = loads_;
  append(first, stores_);
  const Expr zero = constant(trip->type, 0);
  Block result = when(less(zero, trip_.extent), at_trip(first, zero, zero));
  result.push_back(kernel_.barrier());
  // The last trip fetches its own operands again, since a branch would keep the driver from mixing reads with
  // arithmetic.
  const Expr next = binary(Op::Min, trip + 1, trip_.extent - 1);
  Block body = at_trip(loads_, next, trip + 1);
  append(body, at_trip(compute, trip, trip));
  append(body, at_trip(stores_, next, trip + 1));
  body.push_back(kernel_.barrier());
  append(result, kernel_.repeat(trip_, std::move(body)));
  return result;
}

}  // namespace tir2cl::schedule
