// Makes the steps of an unrolled loop share one vector read where they read neighbouring elements. In a loop over four
// values of `k`, `A[row * 64 + k]` becomes lane `k` of `A[row * 64:row * 64 + 4]`. Once the loop is unrolled, common
// subexpression elimination leaves one read of that vector.

#include "schedule/wide_reads.h"

#include <numeric>

#include "graph/walk.h"
#include "ir/analysis/simplify.h"
#include "ir/build.h"
#include "ir/fold.h"

namespace tir2cl::schedule {
namespace {

using namespace ir;

constexpr int64_t kMaxLanes = 16;

/// The element of `load` as a lane of a vector, which is read only if `condition` holds. Null if there is no such
/// vector.
Expr widen(const Expr& load, const Expr& condition, const LoopAxes& unrolled, const LoopAxes& lanes) {
  const Scope scope = load->memory->scope;
  if (scope == Scope::Texture || scope == Scope::Local || load->type.is_bool()) return nullptr;
  const Expr index = graph::flat_index(load->memory, load->args);
  for (const LoopAxis& loop_axis : unrolled) {
    LoopAxes run;
    std::ranges::copy_if(lanes, std::back_inserter(run), [&](const LoopAxis& lane) { return uses(index, lane.var); });
    const int64_t inner = point_count(run);
    run.push_back(loop_axis);
    const auto depends_on_run = [&](const Expr& expr) {
      return std::ranges::any_of(run, [&](const LoopAxis& each) { return uses(expr, each.var); });
    };
    const int64_t steps = std::gcd(loop_axis.extent, std::min(kVectorBytes / load->type.bytes(), kMaxLanes) / inner);
    if (steps == 1 || steps * inner > kMaxLanes || !uses(index, loop_axis.var) || depends_on_run(condition)) continue;
    const Linear rest = Facts().linear(index) - Facts().linear(flatten(run));
    if (std::ranges::any_of(rest.terms, [&](const auto& term) { return depends_on_run(term.atom); })) continue;
    const Expr step = ref(loop_axis.var);
    Bindings start = unflatten(run, int32(0));
    if (steps < loop_axis.extent) start[loop_axis.var] = floor_div(step, steps) * steps;
    const Expr first = substitute(index, start);
    const auto width = static_cast<int>(steps * inner);
    const Expr vector = ir::load(load->memory, {dense(first, width)}, load->type, load->location);
    return make(Op::Lane,
                {guarded(condition, vector), steps < loop_axis.extent ? floor_mod(flatten(run), width) : flatten(run)});
  }
  return nullptr;
}

}  // namespace

Expr with_wide_reads(const Expr& value, const LoopAxes& unrolled, const LoopAxes& lanes) {
  if (!value->reads_memory) return value;
  const bool is_padded =
      value->op == Op::IfThenElse && value->args[1]->op == Op::Load && value->args[2]->op == Op::Const;
  if (value->op == Op::Load || is_padded) {
    const Expr condition = is_padded ? value->args[0] : boolean(true);
    const Expr lane = widen(is_padded ? value->args[1] : value, condition, unrolled, lanes);
    if (!lane) return value;
    return !is_padded || is_constant(value->args[2], 0) ? lane : make(Op::Select, {condition, lane, value->args[2]});
  }
  // A read that is not always done cannot be shared.
  if (is_lazy(value->op)) return value;
  return map_args(value, [&](const Expr& arg) { return with_wide_reads(arg, unrolled, lanes); });
}

}  // namespace tir2cl::schedule
