#include "verify/inputs/probes.h"

#include <algorithm>
#include <cmath>

#include "verify/comparison/compare.h"

namespace tir2cl::verify {
namespace {

using runtime::DType;
using runtime::Tensor;

/// The fixed list has this many of the edit's constants before anything else, and the rest at its end.
constexpr size_t kFirstConstants = 2;
constexpr size_t kListedConstants = 12;
/// A larger count or index could only be refused, or take long.
constexpr double kLargestControl = 1 << 16;

bool is_scalar(const runtime::Variable& param) { return param.memory == runtime::MemoryKind::Scalar; }

/// A value of the type that is `steps` small steps from `value`.
double beside(DType dtype, double value, double steps) {
  if (!is_float(dtype)) return value + steps;
  const double step = epsilon(static_cast<int>(byte_size(dtype)) * 8);
  return value + steps * step * (value != 0 ? std::fabs(value) : 1);
}

/// Bytes and unsigned words use their whole range already.
bool has_magnitude(DType dtype) { return is_float(dtype) || (is_signed_integer(dtype) && dtype != DType::Int8); }

template <class T>
const T& pick(const std::vector<T>& values, std::mt19937_64& random) {
  return values[random() % values.size()];
}

}  // namespace

Probes::Probes(InputMaker inputs, FloatInputs floats, const Hints& hints)
    : inputs_(std::move(inputs)), floats_(floats), hints_(hints), ordinary_(inputs_.make(floats)) {
  const auto add = [&](auto values_for) {
    recipes_.emplace_back(
        [controls = hints.controls, values_for](size_t param, DType dtype) -> std::optional<Distribution> {
          if (controls.contains(param)) return std::nullopt;
          return values_for(dtype);
        });
  };
  add([](DType) { return std::nullopt; });
  add([](DType dtype) -> std::optional<Distribution> {
    if (!is_float(dtype)) return std::nullopt;
    return dtype == DType::Float16 ? Distribution{{-1, 1}} : Distribution{{-2, -1, 1, 2}};
  });
  add_magnitude(16, 16, -1, 1);
  add([](DType) { return Distribution::all(0); });
  add_magnitude(256, 1e4, -1, 1);
  if (hints.tests_for_non_finite) {
    for (const double value : {std::nan(""), HUGE_VAL, -HUGE_VAL})
      add([value](DType dtype) { return is_float(dtype) ? std::optional(Distribution::all(value)) : std::nullopt; });
  }
  const size_t first = std::min(hints.near_edit.size(), kFirstConstants);
  for (size_t i = 0; i < first; ++i) add_constant(hints.near_edit[i]);
  for (const bool negates_first : {false, true}) add_magnitude(16, 1e3, 0.25, 1, negates_first);
  add_magnitude(0x1p-8, 0x1p-12, -1, 1);
  add_scalars();
  for (const double sign : {1, -1}) {
    add([sign](DType dtype) {
      return is_float(dtype) ? std::nullopt : std::optional(Distribution::all(sign * 0x1p64));
    });
  }
  add([](DType dtype) { return is_float(dtype) ? Distribution{{0, 1}} : Distribution{{-0x1p64, -1, 0, 1, 0x1p64}}; });
  add([](DType) { return Distribution::all(1); });
  for (const bool negates_first : {false, true}) {
    add_magnitude(2, 4, 0.25, 1, negates_first);
    add_magnitude(0x1p14, 1e9, 0.25, 1, negates_first);
  }
  add_magnitude(64, 1e3, -1, -0.25);
  add_magnitude(0x1p-12, 0x1p-30, -1, 1);
  add_magnitude(0x1p12, 1e6, -1, 1);
  for (size_t i = first; i < std::min(hints.near_edit.size(), kListedConstants); ++i) add_constant(hints.near_edit[i]);
}

/// The magnitude is `half` for `float16`, and otherwise `wider`. Values lie from `low` to `high` times that.
void Probes::add_magnitude(double half, double wider, double low, double high, bool negates_first) {
  size_t first = 0;
  const std::vector<runtime::Variable>& params = inputs_.signature().params;
  while (first < params.size() && !(inputs_.is_drawn(first) && has_magnitude(params[first].dtype))) ++first;
  recipes_.emplace_back([=, controls = hints_.controls](size_t param, DType dtype) -> std::optional<Distribution> {
    if (controls.contains(param) || !has_magnitude(dtype) || (!is_float(dtype) && wider < 1)) return std::nullopt;
    const double magnitude = (dtype == DType::Float16 ? half : wider) * (negates_first && param == first ? -1 : 1);
    return Distribution::between(low * magnitude, high * magnitude);
  });
}

/// Every element gets the same value, so that the one work-item which an edit may concern gets it too.
void Probes::add_constant(double constant) {
  const double stride = constant != 0 ? std::fabs(constant) / 2 : 0.5;
  for (const auto& [steps, strides] : {std::pair(0, 0), {1, 1}, {-1, -1}, {8, 0}, {-8, 0}}) {
    recipes_.emplace_back([constant, stride, steps = steps, strides = strides, controls = hints_.controls](
                              size_t param, DType dtype) -> std::optional<Distribution> {
      if (controls.contains(param)) return std::nullopt;
      const int whole_steps = is_float(dtype) ? steps : std::clamp(steps, -1, 1);
      return Distribution::all(beside(dtype, constant + strides * stride, whole_steps));
    });
  }
}

/// An integer scalar often chooses a branch, so each gets the likely values while the data stays ordinary.
void Probes::add_scalars() {
  constexpr size_t kMostValues = 12;
  std::vector<double> values;
  for (const double constant : hints_.near_edit) values.insert(values.end(), {constant, constant + 1, constant - 1});
  values.insert(values.begin() + static_cast<ptrdiff_t>(std::min<size_t>(values.size(), 3)), {0, 1, -1});
  std::erase_if(values, [](double value) { return value != std::floor(value); });
  values.resize(std::min(values.size(), kMostValues));
  for (const double value : values) {
    for (size_t scalar = 0; scalar < ordinary_.tensors.size(); ++scalar) {
      const runtime::Variable& variable = inputs_.signature().params[scalar];
      if (!is_scalar(variable) || is_float(variable.dtype) || !inputs_.is_drawn(scalar)) continue;
      if (hints_.controls.contains(scalar) && std::fabs(value) > kLargestControl) continue;
      recipes_.emplace_back([=](size_t param, DType) {
        return param == scalar ? std::optional(Distribution::all(value)) : std::nullopt;
      });
    }
  }
}

std::optional<Distribution> Probes::random_values(size_t param, std::mt19937_64& random) const {
  const DType dtype = inputs_.signature().params[param].dtype;
  const auto constant = [&] {
    const std::vector<double>& pool =
        !hints_.near_edit.empty() && random() % 3 != 0 ? hints_.near_edit : hints_.constants;
    return pool.empty() ? 1.0 : pick(pool, random);
  };
  // Mostly moderate, and now and then from anywhere in the type's range.
  const double reach = random() % 4 != 0 ? 6 : dtype == DType::Float16 ? 12 : 30;
  const double exponent = (2 * fraction(random) - 1) * reach;
  const double magnitude = std::exp2(is_float(dtype) ? exponent : std::fabs(exponent) + 1);
  const double sign = random() % 2 == 0 ? 1 : -1;
  switch (random() % 12) {
    case 0: return Distribution::between(-magnitude, magnitude);
    case 1: return Distribution::between(0, sign * magnitude);
    case 2: return Distribution::all(sign * magnitude);
    case 3: return Distribution::all(beside(dtype, constant(), static_cast<double>(random() % 3) - 1));
    case 4: return Distribution::between(constant(), constant());
    case 5: return Distribution::between(0, sign * 2 * constant());
    case 6: return Distribution{{constant(), constant(), sign * constant(), 0}};
    case 7: return Distribution::all(static_cast<double>(random() % 3) - 1);
    case 8:
      return Distribution{.choices = {random() % 2 == 0 ? constant() : sign * magnitude},
                          .share = std::exp2(-8 * fraction(random))};
    case 9: return Distribution{{-2, -1, 0, 1, 2}};
    default: return std::nullopt;
  }
}

/// Such a value may be one that the function was never meant to get. The sanitiser shows that.
std::optional<Distribution> Probes::random_control(size_t param, std::mt19937_64& random) const {
  if (is_float(inputs_.signature().params[param].dtype) && random() % 3 == 0) return random_values(param, random);
  if (hints_.edges.empty() || random() % 3 != 0) return std::nullopt;
  const double edge = !hints_.near_edit.empty() && random() % 2 == 0 ? pick(hints_.near_edit, random)
                                                                     : static_cast<double>(pick(hints_.edges, random));
  if (std::fabs(edge) > kLargestControl) return std::nullopt;
  const double share = is_scalar(inputs_.signature().params[param]) ? 1 : std::exp2(-5 * fraction(random));
  return Distribution{.choices = {edge + static_cast<double>(random() % 3) - 1}, .share = share, .keeps_others = true};
}

Probe Probes::ordinary_probe() const {
  return {.arguments = ordinary_,
          .descriptions = std::vector<std::string>(ordinary_.tensors.size()),
          .floats = floats_,
          .may_be_invalid = !hints_.controls.empty() || !inputs_.chosen_sizes().empty()};
}

bool Probes::can_vary(size_t param) const {
  return inputs_.is_drawn(param) && is_float(inputs_.signature().params[param].dtype) &&
         !hints_.controls.contains(param);
}

Probe Probes::uniform(size_t param, double value) const {
  Probe probe = ordinary_probe();
  std::mt19937_64 random(inputs_.options().seed);
  for (size_t i = 0; i < ordinary_.tensors.size(); ++i) {
    if (!can_vary(i)) continue;
    const Distribution values = Distribution::all(i == param ? value : 1);
    Tensor tensor = std::move(probe.arguments.tensors[i]);
    values.fill(tensor, random);
    probe.descriptions[i] = values.describe(tensor.dtype);
    set_argument(inputs_.signature(), i, std::move(tensor), probe.arguments);
  }
  return probe;
}

Probe Probes::make(size_t number) const {
  const runtime::FunctionPlan& signature = inputs_.signature();
  std::mt19937_64 random(inputs_.options().seed * 1'000'003 + number);
  Probe probe = ordinary_probe();
  if (number == 1) probe.floats = FloatInputs::SmallIntegers;
  probe.is_ordinary = number <= 1;
  InputMaker reseeded = inputs_;
  reseeded.set_seed(random());
  for (size_t param = 0; param < signature.params.size(); ++param) {
    if (!inputs_.is_drawn(param)) continue;
    const DType dtype = signature.params[param].dtype;
    const std::optional<Distribution> values = number < listed()                 ? recipes_[number](param, dtype)
                                               : hints_.controls.contains(param) ? random_control(param, random)
                                                                                 : random_values(param, random);
    if (!values && number < listed()) continue;
    const bool is_all_new = values && !values->keeps_others;
    Tensor tensor = is_all_new ? std::move(probe.arguments.tensors[param]) : reseeded.draw(param, floats_);
    if (values) values->fill(tensor, random);
    if (values) probe.descriptions[param] = values->describe(dtype);
    set_argument(signature, param, std::move(tensor), probe.arguments);
  }
  return probe;
}

}  // namespace tir2cl::verify
