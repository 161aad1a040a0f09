#pragma once

#include <cstdint>

#include "runtime/plan/plan.h"
#include "runtime/tensor.h"

// Weights from -1 to 1 would multiply a model's values by ten or more in each layer, until they overflow.
namespace tir2cl::runtime {

/// The seed of one parameter's values, so that each parameter gets other values from the user's one seed.
inline uint64_t seed_of_parameter(uint64_t seed, size_t param) { return seed * 1'000'003 + param; }

/// Whether the function came from a Relax function.
bool is_model(const FunctionPlan& function);

/// Whether the parameter is a float tensor of a model that stays the same in every call. In a model that marks none
/// so, all but the first input count.
bool is_weight(const FunctionPlan& function, size_t param);

/// A gain at which a model with as many weights stays in range, whether or not it has residual connections.
double cautious_gain(const FunctionPlan& function);

/// A matrix or a filter that multiplies the variance of its input by about `gain`. A vector has values from 0.5 to 1,
/// which suit a bias, a scale and a variance alike.
Tensor random_weights(DType dtype, const Shape& shape, uint64_t seed, double gain);

}  // namespace tir2cl::runtime
