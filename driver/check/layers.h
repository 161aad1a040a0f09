#pragma once

#include <optional>
#include <string>

#include "verify/comparison/comparisons.h"

namespace tir2cl::driver {

struct ModelRun;

/// The first layer whose result differs.
struct WrongLayer {
  /// As `ir::Kernel::layer`.
  std::string layer;
  /// The kernel that gives the result, if a device ran it, and the layer's line in the TIR, or 0.
  std::string kernel;
  uint32_t line = 0;
  verify::ParamComparison comparison;
  /// Earlier layers that were fused away since the last one that is known to be right. The fault may lie in those too.
  std::vector<std::string> unseen;
};

/// How far one tensor lies from the expected one.
struct Deviation {
  std::string name;
  /// The root mean square of the errors, over that of the expected values.
  double relative = 0;
  double largest = 0;
};

/// How two runs of a model compare, layer by layer.
struct LayerReport {
  size_t layers = 0;
  /// The results of the others exist in only one run.
  size_t compared = 0;
  std::optional<WrongLayer> first_wrong;
  /// Whether one run is in `float16` where the other is in `float32`. The rest is set only then.
  bool is_narrowed = false;
  std::vector<Deviation> outputs;
  /// Under the name of its layer.
  std::optional<Deviation> worst_layer;
};

struct LayerOptions {
  verify::ToleranceOverrides tolerance;
  /// Whether either run rounds to `float16` anywhere, and whether only one does.
  bool has_half = false;
  bool is_narrowed = false;
  /// If set, the expected run again with other rounding errors. An element is allowed as far as those move it.
  const ModelRun* disturbed = nullptr;
};

/// Compares the results of two runs into `outputs`, and the layers that both have. A layer that is laid out in two ways
/// is compared by its values in sorted order.
LayerReport compare_runs(const runtime::FunctionPlan& signature, const ModelRun& expected, const ModelRun& actual,
                         const LayerOptions& options, verify::Comparisons& outputs);

/// Whether a parameter or a temporary is of `float16`.
bool holds_half(const runtime::FunctionPlan& function);

}  // namespace tir2cl::driver
