// Takes the multiplications by zero out of a transposed convolution. Outputs that are a stride apart meet their inputs
// at the same taps, and form one phase, which is `n` here. Each phase is an ordinary convolution with a shorter window.
//
// Before:
//   stage B(i: 16):
//     total = sum(k: 4) of T.if_then_else((i + k) % 2 < 1, A[(i + k) // 2], T.float32(0.0)) * W[k]
//     B[i] = total
// After:
//   stage B(m: 8, n: 2):
//     total = sum(rm: 2) of A[m + n + rm] * W[rm * 2 + n]
//     B[m * 2 + n] = total

#include "graph/rewrite/phases.h"

#include "graph/rewrite/convolution.h"
#include "graph/walk.h"
#include "ir/build.h"
#include "ir/fold.h"

namespace tir2cl::graph {
namespace {

using ir::Expr;
using ir::ref;

constexpr int64_t kLargestStride = 4;

/// Makes the axis count strides, and gives the place that it stands for, at `offset` within a stride.
Expr in_strides(Axis& axis, int64_t stride, const Expr& offset) {
  axis.extent = ir::int32(ir::ceil_quotient(axis.extent->int_value, stride));
  return ref(axis.var) * stride + offset;
}

class PhaseSplitter {
 public:
  PhaseSplitter(const Stage& stage, size_t image, const Dataflow& flow) : stage_(stage), image_(image), flow_(flow) {}

  std::optional<Stage> run() {
    bool has_changed = false;
    for (size_t spatial = stage_.axes.size(); spatial-- > 0;) {
      for (size_t taps = 0; taps < sum().axes.size(); ++taps) {
        if (!try_window(spatial, taps)) continue;
        has_changed = true;
        break;
      }
    }
    const std::optional<Nodes> nodes = has_changed ? normalized(stage_, flow_) : std::nullopt;
    return nodes && nodes->size() == 1 ? std::optional(std::get<Stage>(nodes->front())) : std::nullopt;
  }

 private:
  Reduction& sum() { return stage_.reductions[0]; }
  Expr image() { return sum().terms[0]->args[image_]; }

  /// Whether the image is zero wherever the two axes have these remainders.
  bool is_zero(size_t spatial, size_t taps, int64_t stride, int64_t output_rest, int64_t tap_rest) {
    std::vector<Axis> axes = stage_.axes;
    axes.insert(axes.end(), sum().axes.begin(), sum().axes.end());
    Axis& output = axes[spatial];
    Axis& tap = axes[stage_.axes.size() + taps];
    const Expr value = ir::substitute(image(), {{output.var, in_strides(output, stride, ir::int32(output_rest))},
                                                {tap.var, in_strides(tap, stride, ir::int32(tap_rest))}});
    // The normal form of a stage that stores the value shows whether anything is left of it.
    const ir::Memory cell = make_temporary("cell", value->type, {}, stage_.location);
    const std::optional<Nodes> probe = normalized({.axes = axes, .outputs = {{cell, {ir::int32(0)}, value}}}, flow_);
    return probe && probe->size() == 1 && ir::is_constant(std::get<Stage>(probe->front()).outputs[0].value, 0);
  }

  bool try_window(size_t spatial, size_t taps) {
    const Axis output = stage_.axes[spatial];
    const Axis tap = sum().axes[taps];
    const auto is_divided_sum = [&](const Expr& part) {
      return (part->op == ir::Op::FloorDiv || part->op == ir::Op::FloorMod) && ir::uses(part, output.var) &&
             ir::uses(part, tap.var);
    };
    if (!ir::as_int(output.extent) || !ir::as_int(tap.extent) || !ir::contains(image(), is_divided_sum)) return false;
    for (int64_t stride = std::min(kLargestStride, tap.extent->int_value); stride > 1; --stride) {
      // The remainders of the sum of the two axes at which the image may be other than zero.
      std::vector<int64_t> live;
      for (int64_t rest = 0; rest < stride && live.size() < 2; ++rest) {
        int64_t zeros = 0;
        while (zeros < stride && is_zero(spatial, taps, stride, zeros, (rest - zeros + stride) % stride)) ++zeros;
        if (zeros < stride) live.push_back(rest);
      }
      if (live.size() != 1) continue;
      split(spatial, taps, stride, live[0]);
      return true;
    }
    return false;
  }

  void split(size_t spatial, size_t taps, int64_t stride, int64_t live) {
    const Axis output = stage_.axes[spatial];
    const Axis tap = sum().axes[taps];
    const Axis phase{ir::make_var("phase"), ir::int32(stride)};
    const Expr y = in_strides(stage_.axes[spatial], stride, ref(phase.var));
    const Expr r = in_strides(sum().axes[taps], stride, ir::floor_mod(ir::int32(live) - ref(phase.var), stride));
    stage_.axes.insert(stage_.axes.begin() + static_cast<ptrdiff_t>(spatial) + 1, phase);
    stage_ = map_exprs(stage_, [&](const Expr& expr) { return ir::substitute(expr, {{output.var, y}, {tap.var, r}}); });
    // Both factors are zero past the last tap, since either might be a NaN there.
    if (tap.extent->int_value % stride != 0) {
      sum().terms[0] = ir::map_args(sum().terms[0],
                                    [&](const Expr& factor) { return ir::guarded(ir::less(r, tap.extent), factor); });
    }
    for (Output& each : stage_.outputs) each.condition = ir::both(ir::less(y, output.extent), each.condition);
  }

  Stage stage_;
  /// Which of the two factors it is.
  const size_t image_;
  const Dataflow& flow_;
};

}  // namespace

std::optional<Stage> split_into_phases(const Stage& stage, const Dataflow& flow) {
  const std::optional<size_t> filter = filter_of(stage, flow);
  return filter ? PhaseSplitter(stage, 1 - *filter, flow).run() : std::nullopt;
}

}  // namespace tir2cl::graph
