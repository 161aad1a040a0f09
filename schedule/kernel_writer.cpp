#include "schedule/kernel_writer.h"

#include "ir/fold.h"

namespace tir2cl::schedule {

using namespace ir;

Exprs map_reads(Exprs values, const ExprMap& hold) {
  std::unordered_map<Expr, Expr, ExprHash, ExprEqual> held;
  const ExprMap map = [&](const Expr& part) {
    if (!part->reads_memory) return part;
    if (part->op != Op::Load && part->op != Op::Lane && !is_lazy(part->op)) return map_args(part, map);
    const auto known = held.find(part);
    return known != held.end() ? known->second : held[part] = hold(part);
  };
  for (Expr& value : values) value = map(value);
  return values;
}

}  // namespace tir2cl::schedule
