#include "driver/check/layers.h"

#include <algorithm>
#include <cmath>

#include "driver/check/model_run.h"
#include "verify/comparison/interpret.h"

namespace tir2cl::driver {
namespace {

using runtime::DType;
using runtime::Tensor;

/// Of an element's magnitude plus the typical one. These allow for the rounding of a hundred layers, or of Winograd's
/// transforms, and are still far below the error of one term that is dropped from a sum of a million.
constexpr double kSingleTolerance = 0x1p-12;
constexpr double kHalfTolerance = 0x1p-4;
/// A run with other rounding errors shows a typical error, and among many elements some lie this many further out.
constexpr double kOutlierFactor = 6;

/// Leaves out the filler that memory starts with, which stays where a layout has gaps.
std::vector<double> written_values(const Tensor& tensor) {
  const uint64_t filler = ~uint64_t{0} >> (64 - 8 * byte_size(tensor.dtype));
  std::vector<double> values;
  values.reserve(tensor.size());
  for (size_t i = 0, size = tensor.size(); i < size; ++i) {
    const runtime::Scalar value = tensor.get(i);
    if (value.bits != filler) values.push_back(std::isnan(value.to_double()) ? HUGE_VAL : value.to_double());
  }
  return values;
}

/// The values of two float tensors in ascending order. The shorter gets zeros, since a layout may pad with those.
std::pair<Tensor, Tensor> sorted(const Tensor& a, const Tensor& b) {
  std::array values{written_values(a), written_values(b)};
  const size_t size = std::max(values[0].size(), values[1].size());
  std::array<Tensor, 2> tensors;
  for (const size_t side : {0, 1}) {
    values[side].resize(size);
    std::sort(values[side].begin(), values[side].end());
    tensors[side] = Tensor(a.dtype, {static_cast<int64_t>(size)});
    for (size_t i = 0; i < size; ++i) tensors[side].set(i, runtime::Scalar::from_double(a.dtype, values[side][i]));
  }
  return {std::move(tensors[0]), std::move(tensors[1])};
}

Deviation deviation(std::string name, const Tensor& expected, const Tensor& actual) {
  double errors = 0;
  double values = 0;
  double largest = 0;
  for (size_t i = 0, size = expected.size(); i < size; ++i) {
    const double error = verify::distance(expected.get(i), actual.get(i));
    const double value = expected.get(i).to_double();
    errors += error * error;
    values += std::isfinite(value) ? value * value : 0;
    largest = std::max(largest, error);
  }
  return {std::move(name), errors == 0 ? 0 : std::sqrt(errors / values), largest};
}

/// The two tensors have one type and size. So has `disturbed`, unless it is null.
verify::ParamComparison compare_values(const std::string& name, const Tensor& expected, const Tensor& actual,
                                       const Tensor* disturbed, bool is_sorted, const LayerOptions& options) {
  const double rtol = !is_float(expected.dtype) ? 0 : options.has_half ? kHalfTolerance : kSingleTolerance;
  const double typical = root_mean_square(expected);
  verify::Tolerance tolerance{options.tolerance.rtol.value_or(rtol), options.tolerance.atol.value_or(rtol * typical)};
  std::vector<double> slack;
  if (disturbed != nullptr && !is_sorted) verify::widen_slack(slack, expected, *disturbed, verify::kSpreadMargin);
  if (disturbed != nullptr && is_float(expected.dtype)) {
    const double spread = kOutlierFactor * typical * deviation(name, expected, *disturbed).relative;
    tolerance.atol += std::isfinite(spread) ? spread : 0;
  }
  const verify::Comparison comparison = verify::compare(expected, actual, tolerance, slack);
  return {comparison, 0, name, ir::interpreter::describe_index(expected.shape, static_cast<int64_t>(comparison.worst))};
}

/// How one layer's result compares.
struct Match {
  verify::ParamComparison comparison;
  /// Set if the two have one shape and the same values, but in other places. Only a new layout excuses that.
  std::optional<verify::ParamComparison> misplaced;
  double relative_error = 0;
};

std::optional<Match> match(const LayerValue& expected, const Tensor& found, const Tensor* disturbed,
                           const LayerOptions& options) {
  const Tensor& wanted = expected.values;
  const bool are_floats = is_float(wanted.dtype) && is_float(found.dtype);
  const bool is_alike = wanted.shape == found.shape;
  if (!are_floats && (!is_alike || wanted.dtype != found.dtype)) return std::nullopt;
  const auto error_of = [&](const Tensor& a, const Tensor& b) {
    return options.is_narrowed ? deviation({}, a, b).relative : 0;
  };
  std::optional<verify::ParamComparison> in_place;
  if (is_alike) {
    const Tensor actual = found.dtype == wanted.dtype ? found : verify::converted(found, wanted.dtype);
    in_place = compare_values(expected.name, wanted, actual, disturbed, false, options);
    if (in_place->passed() || !are_floats) return Match{*in_place, {}, error_of(wanted, actual)};
  }
  const auto [wanted_values, found_values] = sorted(wanted, found);
  std::optional<Tensor> moved;
  if (disturbed != nullptr) moved = sorted(wanted_values, *disturbed).second;
  const bool has_moved = moved && moved->size() == wanted_values.size();
  verify::ParamComparison by_rank =
      compare_values(expected.name, wanted_values, found_values, has_moved ? &*moved : nullptr, true, options);
  if (by_rank.passed()) return Match{std::move(by_rank), in_place, error_of(wanted_values, found_values)};
  by_rank.name = "sorted(" + by_rank.name + ")";
  return Match{in_place.value_or(by_rank)};
}

std::unordered_map<std::string, const LayerValue*> by_name(const ModelRun* run) {
  std::unordered_map<std::string, const LayerValue*> layers;
  if (run == nullptr) return layers;
  for (const LayerValue& layer : run->layers) layers.emplace(layer.name, &layer);
  return layers;
}

}  // namespace

LayerReport compare_runs(const runtime::FunctionPlan& signature, const ModelRun& expected, const ModelRun& actual,
                         const LayerOptions& options, verify::Comparisons& outputs) {
  LayerReport report{.layers = expected.layers.size(), .is_narrowed = options.is_narrowed};
  std::unordered_map<std::string, size_t> output_positions;
  outputs.clear();
  for (size_t param = 0; param < signature.params.size(); ++param) {
    const runtime::Variable& variable = signature.params[param];
    if (!may_write(variable.access) || variable.memory == runtime::MemoryKind::Scalar) continue;
    const Tensor* disturbed = options.disturbed != nullptr ? &options.disturbed->results[param] : nullptr;
    output_positions[variable.name] = outputs.size();
    outputs.push_back(
        compare_values(variable.name, expected.results[param], actual.results[param], disturbed, false, options));
    outputs.back().param = param;
    if (options.is_narrowed)
      report.outputs.push_back(deviation(variable.name, expected.results[param], actual.results[param]));
  }

  const auto found = by_name(&actual);
  const auto disturbed = by_name(options.disturbed);
  std::optional<WrongLayer> misplaced;
  std::vector<std::string> unseen;
  for (const LayerValue& layer : expected.layers) {
    const auto other = found.find(layer.name);
    const auto moved = disturbed.find(layer.name);
    std::optional<Match> result;
    if (const auto output = output_positions.find(layer.name); output != output_positions.end()) {
      result = Match{outputs[output->second], {}, options.is_narrowed ? report.outputs[output->second].relative : 0};
    } else if (other != found.end()) {
      result =
          match(layer, other->second->values, moved != disturbed.end() ? &moved->second->values : nullptr, options);
    }
    if (!result) {
      unseen.push_back(layer.layer);
      continue;
    }
    ++report.compared;
    const std::string kernel = other != found.end() ? other->second->kernel : "";
    if (result->misplaced && !misplaced) misplaced = {layer.layer, kernel, layer.line, *result->misplaced, unseen};
    if (!result->comparison.passed()) {
      report.first_wrong = misplaced.value_or(WrongLayer{layer.layer, kernel, layer.line, result->comparison, unseen});
      break;
    }
    unseen.clear();
    if (result->relative_error > (report.worst_layer ? report.worst_layer->relative : 0))
      report.worst_layer = {layer.layer, result->relative_error};
  }
  return report;
}

bool holds_half(const runtime::FunctionPlan& function) {
  const auto is_half = [](const runtime::Variable& variable) { return variable.dtype == DType::Float16; };
  return std::ranges::any_of(function.params, is_half) || std::ranges::any_of(function.temporaries, is_half);
}

}  // namespace tir2cl::driver
