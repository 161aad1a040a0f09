#include "ir/mutator.h"

#include "ir/build.h"
#include "ir/fold.h"

namespace tir2cl::ir {
namespace {

// A chain of lets could otherwise double in size at each step.
constexpr uint32_t kMaxInlinedSize = 100;

/// Where the function starts with `assert n <= 4096` for an int64 size, arithmetic on that size can be done in 32 bits.
void narrow_bounded_sizes(const Function& function, Simplifier& facts) {
  for (const Stmt& stmt : function.body) {
    const auto* assertion = stmt->as<Assert>();
    if (assertion == nullptr) return;
    if (assertion->condition->op != Op::LessEqual) continue;
    const Expr& size = assertion->condition->args[0];
    const Interval values =
        meet(facts.range(size), {.high = as_int(assertion->condition->args[1]).value_or(INT64_MAX)});
    if (!size->var || size->type != kInt64 || !values.within({0, INT32_MAX}) || values.high < 0) continue;
    facts.declare(size->var, values);
    facts.bind(size->var, cast(kInt64, cast(kInt32, size)));
  }
}

}  // namespace

void declare_sizes(const Function& function, Facts& facts) {
  for (const Var& size : function.sizes) facts.declare(size, {.low = 0});
  for (const Parameter& parameter : function.parameters) {
    const auto* memory = std::get_if<Memory>(&parameter);
    for (const Expr& extent : memory != nullptr ? (*memory)->shape : Exprs()) {
      if (extent->var) facts.declare(extent->var, {.low = 0});
    }
  }
}

Function Mutator::mutate(Function function) {
  declare_sizes(function, facts);
  narrow_bounded_sizes(function, facts);
  function.body = mutate(function.body);
  return function;
}

Block Mutator::mutate(const Block& block) {
  Block out;
  out.reserve(block.size());
  for (const Stmt& stmt : block) {
    try {
      mutate(stmt, out);
    } catch (ProgramError& error) {
      // A node that a pass made has no place of its own.
      if (error.diagnostic.location.line == 0) error.diagnostic.location = stmt->location;
      throw;
    }
  }
  return out;
}

Expr Mutator::mutate(const Expr& expr) {
  size_t position = 0;
  return map_args(expr, [&](const Expr& arg) {
    if (position++ == 0 || !is_lazy(expr->op) || arg->args.empty()) return mutate(arg);
    return assuming(expr->args[0], position == 2 && expr->op != Op::Or, [&] { return mutate(arg); });
  });
}

void Mutator::count(const Var& var, const Expr& min, const Expr& extent) {
  const Expr first = facts.simplify(min);
  facts.declare_counter(var, first, facts.simplify(extent));
  if (is_constant(extent, 1) && !first->reads_memory) facts.bind(var, first);
}

void Mutator::enter(const Kernel& launch) {
  // A kernel whose arguments are fixed cannot be rewritten in terms of what they were computed from.
  for (const Parameter& argument : launch.arguments) {
    if (const auto* var = std::get_if<Var>(&argument)) facts.unbind(*var);
  }
  // No work-item runs unless every axis has one.
  for (const auto& axis : launch.axes) {
    if (!as_int(axis.extent)) facts.assume(facts.simplify(at_least(axis.extent, 1)));
  }
  kernel = &launch;
}

bool Mutator::learn(const Var& var, const Expr& value) {
  if (value->type.is_float()) return false;
  const Expr simple = value->reads_memory ? value : facts.simplify(value);
  facts.declare(var, facts.range(simple));
  // What comes of floats says nothing about ranges, and the host may have types that the device lacks.
  const auto is_float = [](const Expr& part) { return part->type.is_float(); };
  const bool is_inlined = !simple->reads_memory && simple->size <= kMaxInlinedSize && !contains(simple, is_float);
  if (is_inlined) facts.bind(var, simple);
  return is_inlined;
}

void Mutator::mutate(const Stmt& stmt, Block& out) {
  const ExprMap on_expr = [&](const Expr& expr) { return mutate(expr); };
  const auto* branch = stmt->as<If>();
  const auto* repeat = stmt->as<While>();
  const auto* counted = stmt->as<For>();
  const auto* launch = stmt->as<Kernel>();
  bool is_first = true;
  out.push_back(map_parts(stmt, on_expr, [&](const Block& body) {
    if (branch != nullptr || repeat != nullptr) {
      const Expr& condition = branch != nullptr ? branch->condition : repeat->condition;
      const bool truth = std::exchange(is_first, false);
      return body.empty() ? body : assuming(condition, truth, [&] { return mutate(body); });
    }
    const Facts::Scope scope(facts);
    if (counted != nullptr) count(counted->var, counted->min, counted->extent);
    if (launch == nullptr) return mutate(body);
    for (const auto& axis : launch->axes) count(axis.var, constant(axis.var->type, 0), axis.extent);
    enter(*launch);
    Block result = mutate(body);
    kernel = nullptr;
    return result;
  }));
  if (const auto* let = stmt->as<Let>()) learn(let->var, let->value);
}

}  // namespace tir2cl::ir
