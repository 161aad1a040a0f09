//   for k in unroll(4):                        for k in unroll(4):
//     sum += a[row * 64 + k] * b[k]     =>       sum += a[row * 64 : row * 64 + 4][k] * b[0:4][k]

#include "schedule/wide_reads.h"

#include <numeric>

#include "ir/analysis/simplify.h"
#include "ir/build.h"
#include "ir/fold.h"

namespace tir2cl::schedule {
namespace {

using namespace ir;

constexpr int64_t kMaxLanes = 16;

Expr flat_index(const Expr& load) {
  Expr index = load->args[0];
  for (size_t i = 1; i < load->args.size(); ++i) index = index * load->memory->shape[i] + load->args[i];
  return index;
}

/// The element of `load` as a lane of a vector, which is read only if `condition` holds. Null if there is no such
/// vector.
Expr widen(const Expr& load, const Expr& condition, const Digits& unrolled) {
  const Scope scope = load->memory->scope;
  if (scope == Scope::Texture || scope == Scope::Local || load->type.is_bool()) return nullptr;
  const Expr index = flat_index(load);
  for (const Digit& digit : unrolled) {
    const int64_t width = std::gcd(digit.extent, std::min(kVectorBytes / load->type.bytes(), kMaxLanes));
    if (width == 1 || !uses(index, digit.var) || uses(condition, digit.var)) continue;
    const Linear rest = Facts().linear(index) - Linear(ref(digit.var));
    if (std::ranges::any_of(rest.terms, [&](const auto& term) { return uses(term.atom, digit.var); })) continue;
    const Expr step = ref(digit.var);
    const Expr first =
        substitute(index, {{digit.var, width == digit.extent ? int32(0) : floor_div(step, width) * width}});
    const Expr vector = ir::load(load->memory, {dense(first, static_cast<int>(width))}, load->type, load->location);
    return make(Op::Lane, {guarded(condition, vector), width == digit.extent ? step : floor_mod(step, width)});
  }
  return nullptr;
}

}  // namespace

Expr with_wide_reads(const Expr& value, const Digits& unrolled) {
  if (!value->reads_memory) return value;
  const bool is_padded =
      value->op == Op::IfThenElse && value->args[1]->op == Op::Load && value->args[2]->op == Op::Const;
  if (value->op == Op::Load || is_padded) {
    const Expr condition = is_padded ? value->args[0] : boolean(true);
    const Expr lane = widen(is_padded ? value->args[1] : value, condition, unrolled);
    if (!lane) return value;
    return !is_padded || is_constant(value->args[2], 0) ? lane : make(Op::Select, {condition, lane, value->args[2]});
  }
  // A read that is not always done cannot be shared.
  if (is_lazy(value->op)) return value;
  return map_args(value, [&](const Expr& arg) { return with_wide_reads(arg, unrolled); });
}

}  // namespace tir2cl::schedule
