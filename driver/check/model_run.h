#pragma once

#include <functional>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "runtime/function.h"
#include "verify/comparison/reference.h"

/// Runs a model so that what each of its layers gives can be looked at.
namespace tir2cl::driver {

/// A tensor that one layer leaves for others.
struct LayerValue {
  /// As `ir::Kernel::layer`.
  std::string layer;
  std::string name;
  /// On a device, the kernel that first writes the tensor. Otherwise empty.
  std::string kernel;
  /// Of that kernel in the TIR, or 0.
  uint32_t line = 0;
  runtime::Tensor values;
};

struct ModelRun {
  /// Every parameter that may be written. The others are empty.
  verify::Tensors results;
  /// In the order of their computation. The results are among them.
  std::vector<LayerValue> layers;
  /// What the sanitiser saw, for a run of the interpreter.
  ir::interpreter::Outcome outcome;
};

/// The layers are the tensors that one call of the Relax function writes and another reads.
ModelRun run_in_interpreter(const ir::Function& function, const runtime::Arguments& arguments,
                            const std::vector<bool>& is_blank, ir::interpreter::Options options);

/// The layers are all the temporaries, so `function` must have guard zones, which give each a memory of its own.
ModelRun run_on_device(runtime::Function& function, const runtime::Arguments& arguments);

/// Drops the temporaries of a run on a device that no call of the Relax function gives, such as partial sums.
void keep_only_layers(ModelRun& run, const runtime::FunctionPlan& plan);

/// Makes up arguments for a model. The weights among them are as large as leaves the values of every layer in range, so
/// that an early layer still shows in the results. Finding that out takes a few runs of `kernels`, unless that is null.
runtime::Arguments make_model_arguments(const verify::InputMaker& inputs, runtime::Function* kernels);

/// The root of the mean square of the finite elements.
double root_mean_square(const runtime::Tensor& tensor);

}  // namespace tir2cl::driver
