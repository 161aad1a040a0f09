#include "verify/inputs/cost.h"

#include "ir/analysis/facts.h"
#include "ir/walk.h"
#include "runtime/plan/schedule.h"
#include "verify/inputs/sizes.h"

namespace tir2cl::verify {
namespace {

using namespace ir;

class CostCounter {
 public:
  CostCounter(const Function& function, const InputMaker& inputs) : cost{.elements = count_elements(inputs)} {
    const auto declare = [&](const Var& var) {
      const auto size = inputs.options().sizes.find(var->name);
      if (size != inputs.options().sizes.end()) know(var, {size->second.to_integer(), size->second.to_integer()});
    };
    for (const Var& size : function.sizes) declare(size);
    for (const Parameter& parameter : function.parameters) {
      if (const auto* var = std::get_if<Var>(&parameter)) declare(*var);
    }
    count(function.body, 1);
  }

  Cost cost;

 private:
  void know(const Var& var, Interval values) {
    facts_.declare(var, values);
    known_.insert(var);
  }

  bool depends_on_data(const Expr& expr) const {
    return expr->reads_memory ||
           contains(expr, [&](const Expr& part) { return part->var && !known_.contains(part->var); });
  }

  double largest(const Expr& extent) const {
    return depends_on_data(extent) ? 1 : std::max(static_cast<double>(facts_.range(extent).high), 1.0);
  }

  double declare_counter(const Var& var, const Expr& min, const Expr& extent) {
    if (!depends_on_data(min) && !depends_on_data(extent)) {
      facts_.declare_counter(var, min, extent);
      known_.insert(var);
    }
    return cost.extents.emplace_back(largest(extent));
  }

  void count(const Block& block, double repeats) {
    for (const Stmt& stmt : block) {
      cost.steps += repeats;
      double inner = repeats;
      if (const auto* let = stmt->as<Let>(); let != nullptr && !let->value->type.is_float()) {
        if (!depends_on_data(let->value)) know(let->var, facts_.range(let->value));
      } else if (const auto* loop = stmt->as<For>()) {
        inner *= declare_counter(loop->var, loop->min, loop->extent);
      } else if (const auto* kernel = stmt->as<Kernel>()) {
        for (const Kernel::Axis& axis : kernel->axes)
          inner *= declare_counter(axis.var, constant(axis.var->type, 0), axis.extent);
      } else if (const auto* alloc = stmt->as<Alloc>()) {
        double elements = 1;
        for (const Expr& extent : alloc->memory->shape) elements *= largest(extent);
        cost.elements += elements;
      }
      for_each_block(stmt, [&](const Block& body) { count(body, inner); });
    }
  }

  Facts facts_;
  /// The variables whose ranges follow from the sizes.
  std::unordered_set<Var> known_;
};

}  // namespace

Cost cost_of(const Function& function, const InputMaker& inputs) { return CostCounter(function, inputs).cost; }

Cost cost_of_plan(const InputMaker& inputs) {
  runtime::Bindings bindings = inputs.options().sizes;
  for (size_t i = 0; i < inputs.signature().params.size(); ++i) {
    const runtime::Variable& param = inputs.signature().params[i];
    if (param.memory == runtime::MemoryKind::Scalar) bindings.try_emplace(param.name, inputs.draw(i).get(0));
  }
  const runtime::Schedule schedule = make_schedule(inputs.signature(), bindings);
  Cost cost;
  for (const runtime::ScheduledVariable& variable : schedule.variables)
    cost.elements += static_cast<double>(byte_size(runtime::DType::UInt8, variable.shape));
  for (const runtime::ScheduledLaunch& launch : schedule.launches) cost.steps += static_cast<double>(launch.flops);
  return cost;
}

}  // namespace tir2cl::verify
