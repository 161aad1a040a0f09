#include "graph/rewrite/transforms.h"

#include "graph/walk.h"
#include "ir/build.h"
#include "ir/fold.h"

namespace tir2cl::graph {

using ir::Expr;
using ir::Exprs;

bool can_transform(const Convolution& convolution, const Window& window, int64_t points) {
  const int64_t taps = window.taps.extent->int_value;
  // With fewer taps, the errors would be over three times those of the direct sum.
  return taps >= 3 && taps < points && window.outputs.extent->int_value >= 2 && convolution.image->type.bits <= 32 &&
         !convolution.channels.empty();
}

Direction::Direction(const Window& window, int64_t points, std::string name_of_tiles)
    : window(window),
      matrices(toom_cook(points, window.taps.extent->int_value)),
      step(points - window.taps.extent->int_value + 1),
      tiles(new_axis(std::move(name_of_tiles), ir::ceil_quotient(window.outputs.extent->int_value, step))) {}

Expr Direction::start() const { return ir::ref(tiles.var) * step; }

Expr Direction::has_output(const Expr& position) const {
  const int64_t outputs = window.outputs.extent->int_value;
  return outputs % step == 0 ? ir::boolean(true) : ir::less(position, outputs);
}

Expr Direction::has_sample(const Expr& position) const {
  const int64_t outputs = window.outputs.extent->int_value;
  return outputs % step == 0 ? ir::boolean(true) : ir::less(position, outputs + window.taps.extent->int_value - 1);
}

Axis new_axis(std::string name, int64_t extent) { return {ir::make_var(std::move(name)), ir::int32(extent)}; }

std::vector<Axis> joined(std::vector<Axis> first, const std::vector<Axis>& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

ir::Memory make_tile_buffer(const Stage& original, const std::string& suffix, ir::Type type, int64_t points,
                            const std::vector<Axis>& axes) {
  auto elements = static_cast<double>(points);
  for (const Axis& axis : axes) elements *= static_cast<double>(ir::as_int(axis.extent).value_or(1));
  if (elements > INT32_MAX) return nullptr;
  return make_temporary(original.name + suffix, type, {ir::int32(points), point_count(axes)}, original.location);
}

void append_outputs(const Stage& original, const ir::Bindings& point, const Expr& exists,
                    std::vector<Output>& outputs) {
  for (Output output : map_exprs(original, [&](const Expr& expr) { return ir::substitute(expr, point); }).outputs) {
    output.condition = ir::both(exists, output.condition);
    outputs.push_back(std::move(output));
  }
}

Stage new_stage(const Stage& original, const std::string& name, std::vector<Axis> axes, Reduction sum,
                std::vector<Output> outputs) {
  return with_new_variables(
      {name, original.location, std::move(axes), {std::move(sum)}, std::move(outputs), original.layer});
}

Reduction sums_of(std::vector<Axis> axes, const Exprs& terms) {
  Reduction sums{.axes = std::move(axes), .terms = terms};
  for (const Expr& term : terms) {
    const Reducer one = reducer_of(ir::Op::Add, term->type);
    sums.reducer.left.push_back(one.left[0]);
    sums.reducer.right.push_back(one.right[0]);
    sums.reducer.combined.push_back(one.combined[0]);
    sums.reducer.identities.push_back(one.identities[0]);
    sums.results.push_back(ir::make_var("t", term->type));
  }
  return sums;
}

Exprs results_of(const Reduction& sums) {
  Exprs results;
  for (const ir::Var& result : sums.results) results.push_back(ir::cast(ir::kFloat32, ir::ref(result)));
  return results;
}

Expr weighted_sum(const std::vector<double>& factors, const Exprs& values) {
  Expr sum;
  for (size_t i = 0; i < values.size(); ++i) {
    if (factors[i] == 0) continue;
    const Expr term = factors[i] == 1 ? values[i] : values[i] * ir::float_constant(ir::kFloat32, factors[i]);
    sum = sum ? sum + term : term;
  }
  return sum;
}

Expr read_new_table(const char* name, const ToomCook::Matrix& matrix, const Expr& row, const Expr& column,
                    ir::Location location, Nodes& allocations) {
  ir::MemoryNode node{.name = name, .type = ir::kFloat32, .scope = ir::Scope::Constant, .location = location};
  for (const std::vector<double>& values : matrix) {
    for (const double value : values) node.values.push_back(ir::float_constant(ir::kFloat32, value));
  }
  node.shape = {ir::int32(std::ssize(node.values))};
  const auto memory = std::make_shared<const ir::MemoryNode>(std::move(node));
  allocations.push_back(allocation_of(memory));
  return ir::read(memory, row * std::ssize(matrix[0]) + column);
}

Expr zero_unless(const Expr& condition, const Expr& value) {
  const bool is_padded = value->op == ir::Op::IfThenElse && ir::is_constant(value->args[2], 0);
  return is_padded ? ir::guarded(ir::both(condition, value->args[0]), value->args[1]) : ir::guarded(condition, value);
}

}  // namespace tir2cl::graph
