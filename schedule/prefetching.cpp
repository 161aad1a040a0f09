// Reads an operand one iteration before its use, which is a software pipeline of depth one. A driver starts a loop's
// reads early, but never in the iteration before. With few waves to switch to, each iteration would then begin with a
// wait. In outline:
//
//   for k:                        next = a[0]
//     sum += a[k] * b[k]    =>    for k:
//                                   now = next; next = a[min(k + 1, last)]
//                                   sum += now * b[k]

#include "schedule/prefetching.h"

namespace tir2cl::schedule {

using namespace ir;

Prefetching::Prefetching(KernelWriter& kernel) : kernel_(kernel) {
  for (const LoopAxis& loop_axis : kernel.factors(Action::Loop, 0))
    loops_.push_back({loop_axis.var, int32(loop_axis.extent)});
  std::ranges::copy(kernel.remainders(0), std::back_inserter(loops_));
}

Exprs Prefetching::prefetch(const Operand& operand, const Exprs& values) {
  return map_reads(values, [&](const Expr& part) { return in_registers(operand.reads[0].tensor->name, part); });
}

Expr Prefetching::in_registers(const std::string& name, const Expr& value) {
  LoopAxes lanes, steps;
  for (size_t i = 0; i < kernel_.nest.factors.size(); ++i) {
    const Counter& factor = kernel_.nest.factors[i];
    if (!factor.is_unrolled() || !factor.is_in(0) || !uses(value, kernel_.counters.factors[i].var)) continue;
    LoopAxes& destination = factor.kind == Action::Vectorize ? lanes : steps;
    destination.push_back(kernel_.counters.factors[i]);
  }
  const Expr position = flatten(steps) * point_count(lanes) + flatten(lanes);
  const auto element = [&](const char* suffix) {
    const int64_t count = point_count(lanes) * point_count(steps);
    return read(kernel_.allocate(name + suffix, value->type, Scope::Local, count), position);
  };
  const auto copy = [&](const Expr& to, const Expr& from) {
    return kernel_.repeat(For::Unrolled, steps, kernel_.repeat(For::Vectorized, lanes, {kernel_.assign(to, from)}));
  };
  const Expr next = element("_next");
  Expr now = element("_now");
  append(loads_, copy(next, value));
  append(moves_, copy(now, next));
  return now;
}

Block Prefetching::before_loops() const {
  if (loads_.empty()) return {};
  const Expr trips = point_count(loops_);
  const Expr zero = constant(trips->type, 0);
  return when(less(zero, trips), substitute(loads_, unflatten(loops_, zero)));
}

Block Prefetching::in_each_trip() const {
  Expr trip = int32(0);
  for (auto loop = loops_.rbegin(); loop != loops_.rend(); ++loop) trip = trip * loop->extent + ref(loop->var);
  Block block = moves_;
  append(block, substitute(loads_, unflatten(loops_, binary(Op::Min, trip + 1, point_count(loops_) - 1))));
  return block;
}

}  // namespace tir2cl::schedule
