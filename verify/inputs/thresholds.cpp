#include "verify/inputs/thresholds.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "ir/build.h"
#include "verify/comparison/interpret.h"

namespace tir2cl::verify {
namespace {

using namespace ir;

constexpr size_t kMostThresholds = 4;
/// The bisection starts between these multiples of the constant.
constexpr double kLeastInput = 0x1p-16;
constexpr double kLargestInput = 0x1p6;
/// Multiples of the input that was found. The larger ones serve a work-item at a border, whose sum has fewer terms.
constexpr double kMultiples[] = {1, 1.01, 0.99, 1.1, 1.5, 2.25};

/// The value of a float constant, which may be broadcast; or else 0.
double float_in(const Expr& expr) {
  const Expr& scalar = expr->op == Op::Broadcast ? expr->args[0] : expr;
  return scalar->op == Op::Const && scalar->type.is_float() && std::isfinite(scalar->float_value) ? scalar->float_value
                                                                                                  : 0;
}

/// Calls `found(value, constant)` for `value < constant` and the like. Inside a comparison, a difference such as that
/// in `abs(value - constant) < 2` counts too, and comes first.
void find_comparisons(const Expr& expr, bool is_compared, const std::function<void(const Expr&, double)>& found) {
  for (const Expr& arg : expr->args) find_comparisons(arg, is_compared || is_comparison(expr->op), found);
  const bool is_offset = is_compared && (expr->op == Op::Sub || expr->op == Op::Add);
  if (!is_offset && !is_comparison(expr->op) && expr->op != Op::Min && expr->op != Op::Max) return;
  for (const size_t side : {0, 1}) {
    if (const double constant = float_in(expr->args[side]); constant != 0)
      found(expr->args[1 - side], expr->op == Op::Add ? -constant : constant);
  }
}

}  // namespace

std::vector<Threshold> Threshold::find(const std::array<const Function*, 2>& functions) {
  const std::array changes = find_changes(*functions[0], *functions[1]);
  std::vector<Threshold> thresholds;
  std::set<double> known;
  for (const double wanted : hints_from_tir(functions, changes).near_edit) {
    for (const size_t side : {1, 0}) {
      for (const Change& change : changes[side]) {
        // The expressions of other statements may use variables that they define themselves.
        if (change.stmt->as<Store>() == nullptr && change.stmt->as<Let>() == nullptr &&
            change.stmt->as<If>() == nullptr)
          continue;
        const auto add = [&](const Expr& value, double constant) {
          if (std::fabs(constant) == std::fabs(wanted) && thresholds.size() < kMostThresholds &&
              known.insert(constant).second)
            thresholds.push_back(Threshold(*functions[side], change.stmt, value, constant));
        };
        for_each_expr(change.stmt, [&](const Expr& expr) { find_comparisons(expr, false, add); });
      }
    }
  }
  return thresholds;
}

Threshold::Threshold(const Function& function, const Stmt& stmt, const Expr& value, double constant)
    : detector_(function), constant_(constant) {
  const Memory reached = make_memory("reached", kInt32, Scope::Global, 1);
  const Expr first = lane_of(value, 0);
  const Expr is_past =
      binary(constant > 0 ? Op::GreaterEqual : Op::LessEqual, first, float_constant(first->type, constant));
  detector_.parameters.emplace_back(reached);
  detector_.body = rewrite(function.body, [&](const Stmt& other, Block& out) {
    if (other == stmt) append(out, when(is_past, {store(reached, int32(0), int32(1))}));
    out.push_back(other);
  });
}

bool Threshold::is_reached(Probe probe, const interpreter::Options& options) const {
  std::vector<runtime::Tensor>& tensors = probe.arguments.tensors;
  tensors.emplace_back(runtime::DType::Int32, runtime::Shape{1});
  interpret(detector_, probe.arguments, std::vector<bool>(tensors.size()), options);
  return tensors.back().get(0).to_integer() != 0;
}

std::vector<Probe> Threshold::aim(const Probes& probes, size_t param, const interpreter::Options& options,
                                  const std::function<bool()>& may_go_on) const {
  const runtime::DType dtype = probes.inputs().signature().params[param].dtype;
  const auto reaches = [&](double input) { return is_reached(probes.uniform(param, input), options); };
  // The constant itself survives a product with ones, and is the first partial sum.
  std::vector<Probe> aimed;
  if (may_go_on()) aimed.push_back(probes.uniform(param, constant_));
  for (const double scale : {constant_, -constant_}) {
    double near = scale * kLeastInput;
    double far = nearest(dtype, scale * kLargestInput).to_double();
    if (!may_go_on()) break;
    const bool far_reaches = reaches(far);
    if (far_reaches == reaches(near)) continue;
    while (may_go_on()) {
      const double middle = nearest(dtype, std::copysign(std::sqrt(near * far), scale)).to_double();
      if (std::fabs(middle) <= std::fabs(near) || std::fabs(middle) >= std::fabs(far)) break;
      (reaches(middle) == far_reaches ? far : near) = middle;
    }
    aimed.push_back(probes.uniform(param, near));
    for (const double multiple : kMultiples) aimed.push_back(probes.uniform(param, far * multiple));
    break;
  }
  return aimed;
}

}  // namespace tir2cl::verify
