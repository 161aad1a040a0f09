#include "runtime/arguments.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "runtime/made_up_weights.h"
#include "runtime/text.h"
#include "support/error.h"

namespace tir2cl::runtime {
namespace {

bool is_known(const SizeExpr& expr, const Bindings& bindings) {
  if (expr.op == SizeExpr::Name) return bindings.contains(expr.name);
  return std::all_of(expr.operands.begin(), expr.operands.end(),
                     [&](const SizeExpr& e) { return is_known(e, bindings); });
}

/// Binds the one unknown name of `expr` so that it gives `value`, by undoing sums and products. Says whether it did.
/// An inexact division gives a size that then fails the comparison of shapes.
bool solve(const SizeExpr& expr, int64_t value, Bindings& bindings) {
  if (expr.op == SizeExpr::Name) return bindings.emplace(expr.name, Scalar::from_integer(DType::Int64, value)).second;
  if (expr.op != SizeExpr::Add && expr.op != SizeExpr::Sub && expr.op != SizeExpr::Mul) return false;
  const bool left_known = is_known(expr.operands[0], bindings);
  if (left_known == is_known(expr.operands[1], bindings)) return false;
  const int64_t known = evaluate(expr.operands[left_known ? 0 : 1], bindings);
  if (expr.op == SizeExpr::Mul && known == 0) return false;
  SizeExpr undone(expr.op == SizeExpr::Mul ? SizeExpr::Div : SizeExpr::Sub, {value, known});
  if (expr.op == SizeExpr::Sub) undone = SizeExpr(left_known ? SizeExpr::Sub : SizeExpr::Add, {known, value});
  return solve(expr.operands[left_known ? 1 : 0], evaluate(undone, bindings), bindings);
}

[[noreturn]] void refuse(const Variable& param, const TensorView& arg, const Bindings& bindings) {
  std::set<std::string> names;
  for (const SizeExpr& extent : param.shape) collect_names(extent, names);
  std::erase_if(names, [&](const std::string& name) { return !bindings.contains(name); });
  const std::string values =
      join(names, ", ", [&](const std::string& name) { return name + " = " + to_string(bindings.at(name)); });
  throw InputError(fmt::format("`{}` must be {}[{}]{}{}, but is given {}", param.name, to_string(param.dtype),
                               join(param.shape, ", ", [](const SizeExpr& extent) { return to_string(extent); }),
                               values.empty() ? "" : " with ", values, describe(arg.dtype, arg.shape)));
}

/// Gives a scalar parameter its value, in its own type.
void bind_scalar(const Variable& param, const std::optional<TensorView>& arg, Bindings& bindings) {
  const auto known = bindings.find(param.name);
  if (!arg && known == bindings.end()) return;
  Scalar value{param.dtype};
  if (arg) {
    std::memcpy(&value.bits, arg->data, byte_size(param.dtype));
  } else {
    value = known->second.cast(param.dtype);
  }
  if (known != bindings.end() && value.cast(known->second.dtype) != known->second) {
    throw InputError(fmt::format("the {} `{}` would be both {} and {}", to_string(param.dtype), param.name,
                                 to_string(value), to_string(known->second)));
  }
  bindings[param.name] = value;
}

void check_count(const FunctionPlan& function, size_t count) {
  if (count == function.params.size()) return;
  throw InputError(fmt::format("`{}` takes {} arguments ({}), but is given {}", function.name, function.params.size(),
                               join_names(function.params), count));
}

}  // namespace

Bindings bind_arguments(const FunctionPlan& function, std::span<const std::optional<TensorView>> args, Bindings known) {
  check_count(function, args.size());
  const auto for_each_given = [&](auto visit) {
    for (size_t index = 0; index < args.size(); ++index) {
      if (const std::optional<TensorView>& arg = args[index]) visit(function.params[index], *arg);
    }
  };
  for_each_given([&](const Variable& param, const TensorView& arg) {
    if (arg.dtype != param.dtype || arg.shape.size() != param.shape.size()) refuse(param, arg, {});
    if (param.memory == MemoryKind::Scalar) bind_scalar(param, arg, known);
  });
  for (bool progress = true; progress;) {
    progress = false;
    for_each_given([&](const Variable& param, const TensorView& arg) {
      for (size_t axis = 0; axis < arg.shape.size(); ++axis)
        progress |= solve(param.shape[axis], arg.shape[axis], known);
    });
  }
  for_each_given([&](const Variable& param, const TensorView& arg) {
    if (!std::ranges::equal(evaluate(param.shape, known), arg.shape)) refuse(param, arg, known);
  });
  for (const Variable& param : function.params) {
    if (param.memory == MemoryKind::Scalar) bind_scalar(param, std::nullopt, known);
  }
  return known;
}

Arguments complete_arguments(const FunctionPlan& function, std::vector<std::optional<Tensor>> given, Bindings sizes,
                             uint64_t seed) {
  if (given.empty()) given.resize(function.params.size());
  std::vector<std::optional<TensorView>> views;
  views.reserve(given.size());
  for (std::optional<Tensor>& tensor : given) views.push_back(tensor ? std::optional(tensor->view()) : std::nullopt);
  Arguments arguments{{}, bind_arguments(function, views, std::move(sizes))};

  // Shapes come first, so that no size is ever made up.
  std::vector<Shape> shapes;
  shapes.reserve(function.params.size());
  for (const Variable& param : function.params) shapes.push_back(evaluate(param.shape, arguments.bindings));
  for (size_t index = 0; index < given.size(); ++index) {
    const Variable& param = function.params[index];
    const uint64_t own_seed = seed_of_parameter(seed, index);
    if (std::optional<Tensor>& tensor = given[index]) {
      arguments.tensors.push_back(std::move(*tensor));
    } else if (param.memory == MemoryKind::Scalar) {
      // A zero would hide whatever the scalar multiplies, and break whatever it divides.
      const Tensor drawn = is_float(param.dtype) ? random_tensor(param.dtype, {}, own_seed)
                                                 : random_tensor(param.dtype, {}, own_seed, 1, 7);
      arguments.tensors.emplace_back(arguments.bindings.emplace(param.name, drawn.get(0)).first->second);
    } else if (param.access == Access::Write) {
      arguments.tensors.push_back(poisoned_tensor(param.dtype, shapes[index]));
    } else if (is_weight(function, index)) {
      arguments.tensors.push_back(random_weights(param.dtype, shapes[index], own_seed, cautious_gain(function)));
    } else {
      arguments.tensors.push_back(random_tensor(param.dtype, shapes[index], own_seed));
    }
  }
  return arguments;
}

}  // namespace tir2cl::runtime
