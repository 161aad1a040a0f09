#include "runtime/made_up_weights.h"

#include <algorithm>
#include <cmath>

namespace tir2cl::runtime {

bool is_model(const FunctionPlan& function) { return std::ranges::any_of(function.params, &Variable::is_result); }

bool is_weight(const FunctionPlan& function, size_t param) {
  const Variable& variable = function.params[param];
  if (!is_float(variable.dtype) || variable.memory == MemoryKind::Scalar || variable.is_result || !is_model(function))
    return false;
  return variable.is_constant || (param > 0 && std::ranges::none_of(function.params, &Variable::is_constant));
}

double cautious_gain(const FunctionPlan& function) {
  // Each residual block adds a share of the variance, so the growth is exponential in the depth.
  constexpr double kShallow = 24;
  const auto is_matrix = [](const Variable& param) { return param.shape.size() > 1; };
  return kShallow / std::max(kShallow, static_cast<double>(std::ranges::count_if(function.params, is_matrix)));
}

Tensor random_weights(DType dtype, const Shape& shape, uint64_t seed, double gain) {
  if (std::ranges::count_if(shape, [](int64_t extent) { return extent > 1; }) < 2)
    return random_tensor(dtype, shape, seed, 0.5, 1);
  double elements = 1;
  for (const int64_t extent : shape) elements *= static_cast<double>(std::max<int64_t>(extent, 1));
  // A matrix may be summed along either axis. A filter has its output channels at one end.
  const double terms = shape.size() == 2
                           ? std::sqrt(elements)
                           : elements / static_cast<double>(std::max({shape.front(), shape.back(), int64_t{1}}));
  const double limit = std::sqrt(3 * gain / terms);
  return random_tensor(dtype, shape, seed, -limit, limit);
}

}  // namespace tir2cl::runtime
